import type { Action, InputOf } from '../../contracts/control/action.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { RemotePorts } from '../agents/remote-port.ts';
import type { Admission } from '../auth/admission.ts';
import type { Assertions } from '../auth/assertions.ts';
import type { Principal } from '../auth/bearers.ts';
import type { History } from '../fleet/history.ts';
import type { GatewayStore } from '../store/store.ts';
import type { SweepDriver } from '../sweeps/driver.ts';

/** The parts of a replica that actions work with. */
export interface ControlParts {
  store: GatewayStore;
  hub: Hub;
  assertions: Assertions;
  ports: RemotePorts;
  admission: Admission;
  history: History;
  sweeps: SweepDriver;
  limits: Limits;
  publicUrl: () => string;
  brokerUrl: () => string;
}

export type Via = 'api' | 'mcp' | 'console';

/** Here `store` puts its changes, and whatever `store.audit.record` is given, down to the caller. */
export interface ActionContext extends ControlParts {
  principal: Principal;
  via: Via;
}

/**
 * A handler runs once role, scope and input have been checked. It returns its result or a `Refusal`. A `Failure` that
 * it throws becomes a refusal too, so it may throw one only while nothing has changed.
 */
export type Handlers<Actions extends Record<string, Action>> = {
  [Name in keyof Actions]: (input: InputOf<Actions[Name]>, context: ActionContext) => Promise<object>;
};

/** Results give times as text, which people and models both read. */
export function isoTime(ms: number | null): string | null {
  return ms === null ? null : new Date(ms).toISOString();
}
