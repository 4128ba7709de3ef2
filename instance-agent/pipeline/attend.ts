import { type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import { isJsonObject } from '../../contracts/json.ts';
import { outcomeOfEnding } from '../../contracts/operations.ts';
import { doubt } from '../../contracts/refusals.ts';
import type { Operation } from '../operations/operation.ts';
import type { Instance } from '../instance.ts';
import { cancelOperation } from '../operations/reports.ts';
import { actorOf } from '../people/people.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { OpenCall } from './open-call.ts';

export const INVALID_STATE: Outcome = {
  status: 'error',
  error: {
    code: RPC_ERRORS.invalidParams,
    message: 'Invalid or expired requestState. Make the call again without it.',
  },
};

export function asking(call: OpenCall, operation: Operation): Outcome {
  return { status: 'asking', operationId: operation.id, questions: Object.fromEntries(call.answerable(operation)) };
}

/** Gives an operation whichever of these answers it is waiting for. Others are ignored. */
export function deliverAnswers(operation: Operation, responses: unknown): void {
  for (const [key, result] of Object.entries(isJsonObject(responses) ? responses : {})) {
    if (isJsonObject(result)) operation.questions.get(key)?.settle({ result });
  }
}

export interface Attending {
  instance: Instance;
  runtime: Runtime;
}

/** Waits on an operation for the call that it is the work of, and hands it off if it outlasts `waitMs`. */
export async function attend(
  attending: Attending,
  call: OpenCall,
  operation: Operation,
  waitMs: number,
): Promise<Outcome> {
  const { instance, runtime } = attending;
  const operationId = operation.id;
  const waited = await call.wait(operation, waitMs);
  if (waited === 'asking') return asking(call, operation);
  if (waited === 'withdrawn') {
    const { member, via } = call.caller;
    // The cancel holds in memory even if the journal cannot take it.
    await cancelOperation(
      instance,
      runtime.live,
      operationId,
      { actor: actorOf(member), via },
      `${member.name} cancelled the call.`,
    ).catch(() => {});
    return { status: 'withdrawn' };
  }
  // A handle promises that the operation can be looked up, whatever happens next.
  if (waited === 'time' && !operation.ending) {
    const recorded = await runtime.record(operation).then(
      () => true,
      () => false,
    );
    if (!recorded) return attend(attending, call, operation, Math.max(waitMs, 1000));
  }
  if (operation.ending) return outcomeOfEnding(operation.ending, operationId);
  if (operation.unrecorded) {
    return { ...doubt('outcome_unrecorded', 'The call ran, but the instance cannot write its journal.'), operationId };
  }
  return { status: 'running', operationId, startedAt: new Date(operation.startedAt).toISOString() };
}
