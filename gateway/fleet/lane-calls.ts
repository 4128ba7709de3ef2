import { type Admin, DIAGNOSE, type DiagnoseParams } from '../../contracts/admin-lane.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import type { Outcome } from '../../contracts/calls.ts';
import { refuse } from '../../contracts/refusals.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Assertions } from '../auth/assertions.ts';
import { outcomeOf } from '../mcp/port.ts';

export interface LaneCall {
  instanceId: string;
  admin: Admin;
  params: DiagnoseParams;
  waitMs: number;
}

/** Sends the lane's one method down an instance's channel, under an assertion that names the admin. */
export async function callLane(
  { hub, assertions }: { hub: Hub; assertions: Assertions },
  { instanceId, admin: { accountId, ...admin }, params, waitMs }: LaneCall,
): Promise<{ id: string; outcome: Outcome }> {
  const id = mintCallId(holderMark(instanceId, accountId));
  const caller = { sub: accountId, aud: instanceId, grant: '', client: '', scopes: ['diagnose'] };
  const { text: assertion } = await assertions.for({ ...caller, via: 'admin', admin, method: DIAGNOSE, name: '' });
  const request = { method: DIAGNOSE, params, client: {} };
  const delivery = await hub.call(instanceId, id, { assertion, request }, { waitMs });
  return { id, outcome: outcomeOf(delivery, () => refuse('instance_offline', 'The instance is offline.')) };
}
