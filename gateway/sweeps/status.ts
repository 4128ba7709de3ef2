import type { SweepStatus } from '../../contracts/sweeps.ts';
import type { ControlParts } from '../control/handler.ts';
import type { Sweep } from './store.ts';

/** Steps end while this reads. A sweep that it calls running always has counts with something left to wait for. */
export async function statusOf(
  sweep: Sweep,
  { store, sweeps }: Pick<ControlParts, 'store' | 'sweeps'>,
): Promise<SweepStatus> {
  const { id, reason, startedAt, deadline } = sweep;
  const beforeReview = await store.sweeps.counts(id);
  await sweeps.review(sweep);
  const { state, stoppedBy } = (await store.sweeps.byId(id)) ?? sweep;
  const counts = state === sweep.state ? beforeReview : await store.sweeps.counts(id);
  return {
    id,
    state,
    stoppedBy,
    foreground: sweeps.foreground,
    reason,
    startedAt: new Date(startedAt).toISOString(),
    deadline: new Date(deadline).toISOString(),
    total: Object.values(counts).reduce((sum, count) => sum + count),
    counts,
  };
}
