import type { Limits } from '../../contracts/limits.ts';
import { isoTime } from '../control/handler.ts';
import type { FleetRow } from './store.ts';

/** A replica that was killed leaves its claims behind, so a claim counts only while it is renewed. */
export function isOnline({ holder, lastSeenAt }: Pick<FleetRow, 'holder' | 'lastSeenAt'>, limits: Limits): boolean {
  return holder !== null && Date.now() - (lastSeenAt ?? 0) < Math.max(limits.channelDeadMs, 2 * limits.heartbeatMs);
}

export function describeInstance(row: FleetRow, limits: Limits) {
  const { name, owner, ownerId, lastSeenAt, agentVersion, adminAccess } = row;
  const online = isOnline(row, limits);
  return { name, owner, ownerId, online, lastSeenAt: isoTime(lastSeenAt), agentVersion, adminAccess };
}
