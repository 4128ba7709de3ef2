/* What a platform admin may ask of an instance, on whose consent, and all that they may learn. */
import { z } from 'zod';
import { doubts, type Refusal, refusals, refuse } from './refusals.ts';
import { STATUSES } from './statuses.ts';
import { Checkpoint } from './witness.ts';

/** The one method that an admin's assertion opens, and that no other does. */
export const DIAGNOSE = 'postern/diagnose';

/** Who enters, as they were at that moment. */
export const Admin = z.object({ accountId: z.string(), name: z.string(), role: z.enum(['admin', 'owner']) });
export type Admin = z.infer<typeof Admin>;

export const AdminAccess = z.enum(['diagnose', 'ask', 'off']);

/** The instance's word on the lane. It is published, so that it also binds while the agent is away. */
export const Consent = z.object({ adminAccess: AdminAccess, grantedUntil: z.int().nullable() });
export type Consent = z.infer<typeof Consent>;

export function checkConsent({ adminAccess, grantedUntil }: Consent, now = Date.now()): Refusal | undefined {
  if (adminAccess === 'off') return refuse('admin_access_off', 'The instance does not let admins in.');
  if (adminAccess === 'diagnose' || (grantedUntil ?? 0) > now) return undefined;
  return refuse('admin_grant_needed', 'The instance lets admins in only while a manager has granted it.');
}

export const Reason = z.string().trim().min(1).max(500);

export const DiagnoseParams = z.object({
  reason: Reason,
  /** What the gateway has witnessed, for the journal to be checked against. */
  checkpoints: z.array(Checkpoint).optional(),
  /** Set when the gateway has dealt with the access by itself. The agent then journals it, and reports nothing. */
  settled: z.object({ accessId: z.string(), at: z.int(), refusedWith: z.string().nullable() }).optional(),
});
export type DiagnoseParams = z.infer<typeof DiagnoseParams>;

/** A code is text that a source or an agent chose, so only Postern's own get through. */
export const KnownCode = z.enum(['other', ...Object.keys(refusals), ...Object.keys(doubts)]).catch('other');

export const Version = z
  .string()
  .regex(/^\d{1,6}\.\d{1,6}\.\d{1,6}(?:-[a-z]{1,10}\.\d{1,6})?$/)
  .catch('unknown');

const Count = z.int().min(0);

export const Verification = z.object({
  /** `pending` until the first check has ended. */
  state: z.enum(['intact', 'damaged', 'unreadable', 'pending']),
  /** The first entry that cannot be trusted. */
  damagedSeq: z.int().nullable(),
  /** How long ago the check began. */
  ageMs: Count,
});
export type Verification = z.infer<typeof Verification>;

/**
 * The allow-list. Both ends parse a report with it, which drops any other field. Its only free text is the names of
 * sources, which the gateway has from the catalogue anyway.
 */
export const HealthReport = z.object({
  versions: z.object({ agent: Version, node: Version, protocol: Count, format: Count }),
  uptimeSeconds: Count,
  configProblems: Count,
  sources: z
    .array(
      z.object({
        name: z
          .string()
          .regex(/^[^\s\p{C}]{1,64}$/u)
          .catch('unnamed'),
        state: z.enum(['starting', 'ready', 'failing']),
      }),
    )
    .max(1000),
  operations: z.object({
    open: Count,
    recent: z.array(z.object({ status: z.enum(STATUSES), code: KnownCode.nullable(), count: Count })).max(1000),
  }),
  disk: z.object({ freeBytes: Count, totalBytes: Count, journalBytes: Count }),
  journal: z.object({ entries: Count, verification: Verification }),
});
export type HealthReport = z.infer<typeof HealthReport>;
