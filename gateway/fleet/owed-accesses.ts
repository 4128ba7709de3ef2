import type { Logger } from 'pino';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Assertions } from '../auth/assertions.ts';
import type { GatewayStore } from '../store/store.ts';
import { callLane } from './lane-calls.ts';

const LOOK_MS = 1000;

interface Dependencies {
  store: GatewayStore;
  hub: Hub;
  assertions: Assertions;
  replica: string;
  log: Logger;
}

/**
 * Has the instances that this replica holds journal the accesses that they missed. One is forgotten only once the agent
 * has it on disk, and the agent writes an id once. It costs one query a second, however many agents connect.
 */
export function deliverOwedAccesses(dependencies: Dependencies): { stop(): void } {
  const { store, replica, log } = dependencies;
  const underWay = new Set<string>();
  const warn = (error: unknown): void => log.warn({ err: error }, 'An admin access could not be delivered');

  async function deliverTo(instanceId: string): Promise<void> {
    for (const { id: accessId, admin, reason, at, refusedWith } of await store.fleet.owedTo(instanceId)) {
      const params = { reason, settled: { accessId, at, refusedWith } };
      const { outcome } = await callLane(dependencies, { instanceId, admin, params, waitMs: LOOK_MS });
      if (outcome.status !== 'done') return;
      await store.fleet.markJournalled(accessId);
    }
  }

  async function look(): Promise<void> {
    for (const instanceId of await store.fleet.owedAmongHeld(replica)) {
      if (underWay.has(instanceId)) continue;
      underWay.add(instanceId);
      void deliverTo(instanceId)
        .catch(warn)
        .finally(() => underWay.delete(instanceId));
    }
  }

  const timer = setInterval(() => void look().catch(warn), LOOK_MS).unref();
  return { stop: () => clearInterval(timer) };
}
