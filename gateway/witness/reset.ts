import type { Member } from '../../contracts/access.ts';
import type { Fork, Gap } from '../../contracts/witness.ts';
import type { Director } from '../store/directors.ts';
import type { Instance } from '../store/instances.ts';
import type { Ledgers, StoredCheckpoint } from './ledger.ts';

/** Every gap is kept and shown for good. */
export const MAX_GAPS = 1000;

type Manager = Pick<Member, 'accountId' | 'expiresAt'>;

export type Reset = Gap | 'not_allowed' | 'no_fork' | 'too_many_gaps';

/**
 * Lets the instance's refused head stand, as its next checkpoint.
 *
 * Whoever has the instance's key can publish any roster, so today's counts for nothing. Besides the instance's owner,
 * only someone who was a manager both at the last checkpoint and at the last one that the two histories share may do
 * it: nobody can drop entries from before they were a manager. After a rejoin the last checkpoint is enough, since the
 * new key came from the gateway and a fresh folder shares nothing.
 */
export function resetWitness(ledgers: Ledgers, instance: Instance, director: Director, reason: string): Promise<Reset> {
  return ledgers.hold(instance.id, async (ledger) => {
    const latest = await ledger.latest();
    const remembered = await ledger.fork();
    const fork = remembered?.against === latest?.serial ? remembered : undefined;
    const earlier = managersAt(fork && fork.key === latest?.key ? await ledger.checkpoint(fork.base) : latest);
    const managers = managersAt(latest).filter(({ accountId }) => earlier.some((was) => was.accountId === accountId));
    const manages = managers.some(
      ({ accountId, expiresAt }) => accountId === director.id && (expiresAt ?? Infinity) > Date.now(),
    );
    if (!manages && instance.ownerId !== director.id) return 'not_allowed';
    if (!fork) return 'no_fork';
    if ((await ledger.gaps()).length >= MAX_GAPS) return 'too_many_gaps';

    const { against, base, json, ...head } = fork;
    const when = { serial: against + 1, at: Date.now() };
    const gap = { ...(JSON.parse(json) as Fork), ...when, by: { accountId: director.id, name: director.name }, reason };
    // No manifest has this version, so the next checkpoint reads the roster afresh.
    const roster = { managers: JSON.stringify(managers), manifestVersion: -1 };
    await ledger.cross(gap, base, { ...head, ...when, ...roster, abandoned: 0 });
    return gap;
  });
}

function managersAt(checkpoint: StoredCheckpoint | undefined): Manager[] {
  return checkpoint ? (JSON.parse(checkpoint.managers) as Manager[]) : [];
}
