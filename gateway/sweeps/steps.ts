import type { Logger } from 'pino';
import { checkAction } from '../../contracts/control/action.ts';
import { SWEEP_ACTIONS } from '../../contracts/control/sweeps.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { StepOutcome } from '../../contracts/sweeps.ts';
import { judge, type Principal } from '../auth/bearers.ts';
import { standingOf } from '../control/control.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Finding, Step, Sweep } from './store.ts';

/** A replica diagnoses at most this many instances at a time, for all sweeps together. */
export const STEPS_AT_ONCE = 8;

/** Every try is journalled, so an instance that connects and does not answer is given up after this many. */
const MAX_TRIES = 10;

export interface StepParts {
  store: GatewayStore;
  diagnose: (instanceName: string, reason: string, admin: Principal) => Promise<Finding>;
  log: Logger;
}

/** What a sweep does, whatever drives it. Every method is safe to repeat, on any replica. */
export class Steps {
  readonly #parts: StepParts;

  constructor(parts: StepParts) {
    this.#parts = parts;
  }

  /** Diagnoses one instance, if the sweep still wants that and its admin may still ask it. */
  async run(step: Step): Promise<void> {
    const { store, diagnose, log } = this.#parts;
    const sweep = await store.sweeps.byId(step.sweepId);
    const admin = sweep && (await this.#mandate(sweep));
    const instance = admin && (await store.sweeps.dueInstance(step));
    if (!sweep || !admin || !instance) return;
    const finding = await diagnose(instance.name, sweep.reason, admin).catch((error: unknown): Finding => {
      log.error({ err: error, ...step }, 'A sweep could not diagnose an instance');
      return { outcome: 'failed' };
    });
    const givenUp = finding.outcome === 'offline' && instance.tries + 1 >= MAX_TRIES;
    await store.sweeps.record(
      step,
      givenUp ? { ...finding, outcome: 'failed', code: 'instance_offline' } : finding,
      instance.lastSeenAt ?? 0,
    );
  }

  /** Ends the sweep if it may not go on, or has no step left with an outcome that is `awaited`. True if it runs. */
  async review(sweep: Sweep, awaited: StepOutcome[]): Promise<boolean> {
    const { sweeps } = this.#parts.store;
    if (sweep.state !== 'running') return false;
    if (await sweeps.hasAny(sweep.id, awaited)) return (await this.#mandate(sweep)) !== undefined;
    await sweeps.end(sweep.id, 'completed');
    return false;
  }

  /** The admin as they are now, if the sweep may go on. If it may not, this ends it. */
  async #mandate(sweep: Sweep): Promise<Principal | undefined> {
    const { sweeps } = this.#parts.store;
    if (sweep.state !== 'running') return undefined;
    const admin = await this.#authority(sweep);
    if (sweep.deadline <= Date.now()) await sweeps.end(sweep.id, 'expired');
    else if (isRefusal(admin)) await sweeps.end(sweep.id, 'stopped', admin.code);
    else return admin;
    return undefined;
  }

  /** From the store, through no cache. */
  async #authority({ tokenId }: Sweep): Promise<Principal | Refusal> {
    const held = await this.#parts.store.tokens.resolveId(tokenId);
    if (!held) return refuse('token_revoked', 'The token no longer exists.');
    const admin = { director: held.director, grant: held.token };
    return judge(held) ?? checkAction('fleet_sweep', SWEEP_ACTIONS.fleet_sweep, standingOf(admin)) ?? admin;
  }
}
