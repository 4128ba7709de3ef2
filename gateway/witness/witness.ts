import type { Logger } from 'pino';
import { Failure } from '../../contracts/failure.ts';
import { Manifest } from '../../contracts/manifest.ts';
import type { CheckpointOffer, CheckpointVerdict, Fork, Head, Testimony } from '../../contracts/witness.ts';
import { openHead, treeHeadOf } from '../../journal/checkpoint.ts';
import { verifyConsistency } from '../../journal/merkle.ts';
import { Throttle } from '../auth/throttle.ts';
import { isId } from '../store/identifiers.ts';
import type { Instance } from '../store/instances.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Ledger, StoredCheckpoint } from './ledger.ts';

/** An agent offers one every 2 s, and one more each time that it starts or stops. */
const OFFER_RATE = { perSecond: 2, burst: 100 };
const TESTIMONY_RATE = { perSecond: 5, burst: 200 };

/** Managers past this many are not recorded with a checkpoint, and so cannot reset the witness. */
const MAX_MANAGERS = 100;

/** Keeps a journal's checkpoints where its own machine cannot reach them, and takes only those that extend the last. */
export class Witness {
  readonly #store: GatewayStore;
  readonly #log: Logger;
  readonly #offers = new Throttle();
  readonly #testimonies = new Throttle();

  constructor(store: GatewayStore, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  async testify(instanceId: string): Promise<Testimony> {
    if (this.#testimonies.take(instanceId, TESTIMONY_RATE) > 0) throw new Failure('The witness is asked too often.');
    return this.#store.ledgers.of(instanceId).testimony();
  }

  async judge(instanceId: string, offer: CheckpointOffer): Promise<CheckpointVerdict> {
    if (this.#offers.take(instanceId, OFFER_RATE) > 0) throw new Failure('Checkpoints come too often.');
    const { signed } = offer;
    const instance = await this.#store.instances.byId(instanceId);
    const head = instance?.publicKey && (await openHead(signed, instanceId, instance.publicKey));
    if (!instance || !head) throw new Failure("The checkpoint is not signed with the instance's key.");
    const managers = await this.#managersOf(instance);
    const offered = { instanceId, ...head, signed, key: instance.publicKey?.x ?? '', at: Date.now() };

    return this.#store.ledgers.hold(instanceId, async (ledger): Promise<CheckpointVerdict> => {
      const latest = await ledger.latest();
      if (offer.latest !== (latest?.serial ?? 0)) return { status: 'stale' };
      const base = await provenBase(ledger, head, offer);
      if (latest && base?.serial !== latest.serial) {
        const known = await ledger.fork();
        const at = known?.against === latest.serial ? known.at : offered.at;
        const last = { size: latest.size, root: latest.root };
        const fork: Fork = { at, witnessed: last, offered: head, shared: base?.size ?? 0 };
        if (at === offered.at) this.#log.warn({ instanceId, fork }, 'A forked journal was refused');
        const json = JSON.stringify(fork);
        await ledger.remember({ ...offered, at, against: latest.serial, base: base?.serial ?? 0, json });
        return { status: 'fork' };
      }
      if (latest?.size === head.size) return witnessed(latest);
      const { manifestVersion } = instance;
      const checkpoint = { ...offered, serial: offer.latest + 1, managers, manifestVersion, abandoned: 0 };
      await ledger.append(checkpoint);
      return witnessed(checkpoint);
    });
  }

  /** A manifest can be large, so it is read only when it has changed since the last checkpoint. */
  async #managersOf({ id, manifestVersion }: Instance): Promise<string> {
    const latest = await this.#store.ledgers.of(id).latest();
    if (latest?.manifestVersion === manifestVersion) return latest.managers;
    const stored = await this.#store.instances.manifest(id);
    const roster = stored ? Manifest.pick({ roster: true }).parse(JSON.parse(stored.json)).roster : [];
    const managers = roster.filter(({ role, accountId }) => role === 'manager' && isId(accountId));
    return JSON.stringify(
      managers.slice(0, MAX_MANAGERS).map(({ accountId, expiresAt }) => ({ accountId, expiresAt })),
    );
  }
}

async function provenBase(
  ledger: Ledger,
  head: Head,
  { base }: CheckpointOffer,
): Promise<StoredCheckpoint | undefined> {
  const claimed = base && (await ledger.checkpoint(base.serial));
  if (!base || !claimed) return undefined;
  const proof = base.proof.map((hash) => Buffer.from(hash, 'hex'));
  return verifyConsistency(treeHeadOf(claimed), treeHeadOf(head), proof) ? claimed : undefined;
}

function witnessed({ serial, size, root, at }: StoredCheckpoint): CheckpointVerdict {
  return { status: 'witnessed', checkpoint: { serial, size, root, at } };
}
