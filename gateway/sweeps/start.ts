import type { Logger } from 'pino';
import { isRefusal, type Refusal } from '../../contracts/refusals.ts';
import { diagnose, type Diagnosis, type LaneParts } from '../fleet/diagnose.ts';
import type { JobRedis, SweepDriver } from './driver.ts';
import { ForegroundDriver } from './foreground.ts';
import type { StepParts } from './steps.ts';
import type { Finding } from './store.ts';

/** Joins sweeps to the admin lane. Only a gateway with Redis loads BullMQ. */
export async function startSweeps(lane: LaneParts, redis: JobRedis | undefined, log: Logger): Promise<SweepDriver> {
  const parts: StepParts = {
    store: lane.store,
    async diagnose(instanceName, reason, { director: { id: directorId, generation }, grant }) {
      const entrant = { directorId, generation, tokenId: grant.id, via: 'job' } as const;
      return findingOf(await diagnose(lane, entrant, instanceName, reason));
    },
    log,
  };
  return redis ? new (await import('./queue.ts')).QueueDriver(parts, redis) : new ForegroundDriver(parts);
}

function findingOf(answer: Diagnosis | Refusal): Finding {
  if (!isRefusal(answer)) return { outcome: answer.health ? 'diagnosed' : 'offline', diagnosis: answer };
  return { outcome: answer.code === 'instance_offline' ? 'offline' : 'refused', code: answer.code };
}
