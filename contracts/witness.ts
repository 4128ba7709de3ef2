/* What an agent and its gateway say to each other about the journal: sizes and hashes, and never an entry. */
import { z } from 'zod';

/** A consistency proof has at most one hash for each bit of a size, and one more. */
const MAX_PROOF_HASHES = 54;

export const Hash = z.string().regex(/^[0-9a-f]{64}$/);

/** The journal's first `size` entries hash to `root`. */
export const Head = z.object({ size: z.int().min(1), root: Hash });
export type Head = z.infer<typeof Head>;

/** A head that the gateway has accepted. `serial` counts an instance's checkpoints, and `at` is the gateway's time. */
export const Checkpoint = Head.extend({ serial: z.int(), at: z.number() });
export type Checkpoint = z.infer<typeof Checkpoint>;

/** Two histories that agree on their first `shared` entries, and cannot be shown to agree on more. */
const Parting = z.object({ witnessed: Head, offered: Head, shared: z.int() });

/** The gateway refused a head that does not extend the one that it had witnessed, first at the time `at`. */
export const Fork = Parting.extend({ at: z.number() });
export type Fork = z.infer<typeof Fork>;

/** A manager let a fork stand. The offered head became the checkpoint `serial`. */
export const Gap = Parting.extend({
  serial: z.int(),
  at: z.number(),
  by: z.object({ accountId: z.string(), name: z.string() }),
  reason: z.string(),
});
export type Gap = z.infer<typeof Gap>;

/** All that the gateway can say of one journal. */
export const Testimony = z.object({
  /** Those that the journal must extend, oldest first. */
  checkpoints: z.array(Checkpoint),
  /** The latest that has not been reset. */
  fork: Fork.nullable(),
  gaps: z.array(Gap),
  now: z.number(),
});
export type Testimony = z.infer<typeof Testimony>;

export const CheckpointOffer = z.object({
  /** A `Head`, signed with the instance's key. */
  signed: z.string().max(1024),
  /** The serial of the checkpoint that the agent takes to be the latest, or 0. */
  latest: z.int().min(0),
  /** The newest checkpoint that the head extends, and the proof that it does. */
  base: z.object({ serial: z.int(), proof: z.array(Hash).max(MAX_PROOF_HASHES) }).nullable(),
});
export type CheckpointOffer = z.infer<typeof CheckpointOffer>;

/** `stale`: the latest checkpoint is another, so nothing was judged. An offer that arrives twice or late ends so. */
export const CheckpointVerdict = z.discriminatedUnion('status', [
  z.object({ status: z.literal('witnessed'), checkpoint: Checkpoint }),
  z.object({ status: z.enum(['stale', 'fork']) }),
]);
export type CheckpointVerdict = z.infer<typeof CheckpointVerdict>;

export function describeGap({ at, by, reason, shared, witnessed }: Gap): string {
  return (
    `${by.name} reset the witness at ${new Date(at).toISOString()} (${reason}). Of the ${witnessed.size} entries ` +
    `witnessed until then, ${shared === 0 ? 'none is' : `only the first ${shared} are`} known to be in this journal.`
  );
}
