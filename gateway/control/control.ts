import type { z } from 'zod';
import { type Action, checkAction, type Standing } from '../../contracts/control/action.ts';
import { ACTIONS, isActionName } from '../../contracts/control/actions.ts';
import { inputSchema } from '../../contracts/control/input.ts';
import { Failure } from '../../contracts/failure.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Principal } from '../auth/bearers.ts';
import { Throttle } from '../auth/throttle.ts';
import { EXCHANGE_HANDLERS } from '../exchange/handlers.ts';
import { FLEET_HANDLERS } from '../fleet/handlers.ts';
import { actorOf } from '../store/directors.ts';
import { SWEEP_HANDLERS } from '../sweeps/handlers.ts';
import { ACCOUNT_HANDLERS } from './account.ts';
import type { ActionContext, ControlParts, Handlers, Via } from './handler.ts';
import { PLATFORM_HANDLERS } from './platform.ts';
import { WITNESS_HANDLERS } from './witness.ts';

const HANDLERS: Handlers<typeof ACTIONS> = {
  ...ACCOUNT_HANDLERS,
  ...PLATFORM_HANDLERS,
  ...EXCHANGE_HANDLERS,
  ...FLEET_HANDLERS,
  ...WITNESS_HANDLERS,
  ...SWEEP_HANDLERS,
};

export function standingOf({ director, grant }: Principal): Standing {
  return { role: director.role, scopes: grant.scopes, confined: grant.instanceId !== null };
}

/** Runs control actions for callers whom this gateway has verified itself, whatever transport brought them. */
export class Control {
  readonly #parts: ControlParts;
  readonly #throttle = new Throttle();

  constructor(parts: ControlParts) {
    this.#parts = parts;
  }

  /** Resolves with the result or a `Refusal`. If it rejects, a change may have been made. */
  async runAction(name: string, input: unknown, verified: Principal, via: Via): Promise<object> {
    if (!isActionName(name)) return refuse('unknown_action', 'This gateway has no such action.');
    const action: Action = ACTIONS[name];
    const { limits, store } = this.#parts;
    const rate = { perSecond: limits.actionsPerSecond, burst: limits.actionBurst };
    if (this.#throttle.take(verified.director.id, rate) > 0) {
      return refuse('rate_limited', `You are over the limit of ${rate.perSecond} control actions a second.`);
    }
    const principal = await this.#afresh(verified);
    if ('status' in principal) return principal;
    const refusal = checkAction(name, action, standingOf(principal));
    if (refusal) return refusal;
    const parsed = inputSchema(action).safeParse(input ?? {});
    if (!parsed.success) return refuse('invalid_arguments', `${describeIssues(parsed.error)}.`);

    const actor = { ...actorOf(principal.director, via), tokenId: principal.grant.id };
    const handler = HANDLERS[name] as (input: object, context: ActionContext) => Promise<object>;
    try {
      return await handler(parsed.data, { ...this.#parts, store: store.as(actor), principal, via });
    } catch (error) {
      if (error instanceof Failure) return refuse('not_possible', error.message);
      throw error;
    }
  }

  /** A token is verified against answers up to a second old. Someone who has just been demoted must not use that. */
  async #afresh({ director: { id, generation }, grant }: Principal): Promise<Principal | Refusal> {
    const director = await this.#parts.store.directors.byId(id);
    if (director?.generation === generation) return { director, grant };
    return refuse('token_revoked', 'The account has just been signed out or disabled.');
  }
}

function describeIssues({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message)).join('. ');
}
