import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { EMPTY_VIEW } from '../../contracts/manifest.ts';
import type { Refusal } from '../../contracts/refusals.ts';
import type { RemotePorts } from '../agents/remote-port.ts';
import type { Entrant } from '../auth/gate.ts';
import { type ActionPort, withActions } from '../mcp/action-tools.ts';
import type { InstancePort } from '../mcp/port.ts';
import { type Control, standingOf } from './control.ts';

/** Stands in for the instance of a caller who has reached none. */
function nowhere(reason: Refusal): InstancePort {
  const view = { ...EMPTY_VIEW, instructions: `Only the gateway's own tools are served here. ${reason.message}` };
  return {
    view: () => Promise.resolve(view),
    call: () => ({ id: `req_${randomUUID()}`, outcome: Promise.resolve(reason), abandon() {} }),
  };
}

/** Opens all that a remote client reaches: the control actions, and behind them its instance. */
export function portOpener(ports: RemotePorts, control: Control, log: Logger) {
  return (entrant: Entrant, client: string): InstancePort => {
    const actions: ActionPort = {
      standing: () => standingOf(entrant),
      run: (name, input) => control.runAction(name, input, entrant, 'mcp'),
    };
    return withActions(entrant.instance ? ports.open(entrant, client) : nowhere(entrant.reason), actions, log);
  };
}
