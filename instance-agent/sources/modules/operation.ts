import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Ending } from '../../../contracts/operations.ts';
import { checked, checkedAction } from './checked.ts';
import { type Invocation, sentences } from './invocation.ts';
import { asAgent, asModule } from './scope.ts';
import { relive, type StepOutcome } from './step-outcome.ts';
import { type Halt, Steps } from './steps.ts';

/** A module that retries whatever a step throws would otherwise, once halted, never let the event loop turn. */
const HALTED_PAUSE_MS = 10;

const StepName = z.string().min(1).max(200);

/** Runs an operation from its start. If it has run before, its committed steps are replayed. */
export async function runOperation(invocation: Invocation, input: unknown): Promise<Ending> {
  const { call, host, scope } = invocation;
  const steps = new Steps(call, host);
  const known = (): string | undefined => host.stepLog.describe(call.id);
  const halted = ({ status, cause }: Halt): Ending =>
    status === 'failed'
      ? invocation.ending({ error: new Error(cause) }, known())
      : { status, reason: sentences(cause, known()) };
  if (steps.halt) return halted(steps.halt);

  let recordedReceipts = host.ledger.countBetweenSteps(call.id);
  scope.replaysReceipt = () => recordedReceipts-- > 0;

  let attempt = await invocation.run(input, stepContext(invocation, steps));
  if (!('stray' in attempt)) {
    const settled = await invocation.attempt(() => steps.settle());
    if ('error' in settled) attempt = settled;
  }
  const { halt, behind } = steps;
  steps.close();
  if (halt) return halted(halt);
  if (behind && call.cancelled === undefined) {
    if ('error' in attempt) host.log.error({ err: attempt.error, callId: call.id }, 'An operation threw on resuming');
    const cause = "The operation's steps changed while it was stopped: it now ends before those it had committed.";
    return halted({ status: 'interrupted', cause });
  }
  return invocation.ending(attempt, known());
}

/** The promises that these return are made in the module's context, so one that it drops is its own stray error. */
function stepContext({ scope }: Invocation, steps: Steps) {
  async function take(step: () => Promise<StepOutcome>): Promise<unknown> {
    const outcome = await asAgent(step).catch(async (halt: unknown) => {
      await sleep(HALTED_PAUSE_MS);
      throw halt;
    });
    return relive(outcome);
  }

  return {
    async step(given: string, work: () => unknown, options?: { repeatable?: boolean }) {
      const name = checked(StepName, given, "step's name");
      const stepScope = { cause: { ...scope.cause, step: name }, onStray: scope.onStray };
      return take(() => steps.step(name, () => asModule(stepScope, work), options?.repeatable === true));
    },
    async apply(given: unknown) {
      const action = checkedAction(given);
      return take(() => steps.apply(action));
    },
  };
}
