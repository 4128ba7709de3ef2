import { LRUCache } from 'lru-cache';
import { checkAccess } from '../../contracts/access.ts';
import { type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import { isJsonObject } from '../../contracts/json.ts';
import { outcomeOfEnding } from '../../contracts/operations.ts';
import { doubt, refuse } from '../../contracts/refusals.ts';
import { declaresTasks } from '../../contracts/tasks.ts';
import type { Operation } from '../operations/operation.ts';
import type { Instance } from '../instance.ts';
import { cancelOperation } from '../operations/reports.ts';
import { actorOf } from '../people/people.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { Caller } from '../sources/source.ts';
import type { OpenCall } from './open-call.ts';

/** A read that cannot be journalled stays on its call, and is tried again this often. */
const RECORD_RETRY_MS = 1000;

const INVALID_STATE: Outcome = {
  status: 'error',
  error: {
    code: RPC_ERRORS.invalidParams,
    message: 'Invalid or expired requestState. op_list shows how the call stands.',
  },
};

/** An operation takes answers to the questions of this many of its latest calls. */
const ROUNDS_KEPT = 32;

/** The questions that were open when each call was asked, by the call's id. A source may use a key again later. */
const rounds = new WeakMap<Operation, LRUCache<string, Operation['questions']>>();

export function asking(call: OpenCall, operation: Operation): Outcome {
  const earlier = rounds.get(operation) ?? new LRUCache({ max: ROUNDS_KEPT });
  rounds.set(operation, earlier.set(call.id, new Map(operation.questions)));
  return { status: 'asking', operationId: operation.id, questions: Object.fromEntries(call.answerable(operation)) };
}

/** Gives an operation whichever of these answers it is waiting for. Others are ignored. */
export function deliverAnswers(operation: Operation, responses: unknown, asked = operation.questions): void {
  for (const [key, result] of Object.entries(isJsonObject(responses) ? responses : {})) {
    const open = operation.questions.get(key);
    if (isJsonObject(result) && open === asked.get(key)) open?.settle({ result });
  }
}

/** An answer steers the work, so it takes the person who began it, under a token that could have. */
export function mayAnswer({ member, scopes }: Caller, { caller, callable }: Operation): boolean {
  return caller.member.id === member.id && !checkAccess(member, scopes, callable.rule, '');
}

/**
 * For a call that repeats an earlier one with answers: the operation that asked, which now has them.
 * `name` is what that operation must be a call of, unless it is undefined.
 */
export function continuation(
  runtime: Runtime,
  { caller, params }: OpenCall,
  name: string | undefined,
): Operation | Outcome | undefined {
  if (typeof params.requestState !== 'string') return undefined;
  const asker = runtime.live.get(params.requestState);
  if (!asker || !mayAnswer(caller, asker) || (name ?? asker.callable.name) !== asker.callable.name)
    return INVALID_STATE;
  const asked = rounds.get(asker)?.get(String(params.askedOn));
  if (!asked) return INVALID_STATE;
  deliverAnswers(asker, params.inputResponses, asked);
  return asker;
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
  late: 'hand off' | 'give up' = 'hand off',
): Promise<Outcome> {
  const { instance, runtime } = attending;
  const operationId = operation.id;
  // A person takes longer than a client waits.
  const waited = await call.wait(
    operation,
    operation.status === 'awaiting_approval' ? 0 : waitMs,
    late === 'hand off' && declaresTasks(call.client.capabilities) ? 'as a task' : undefined,
  );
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
  if (waited === 'time' && late === 'give up') {
    operation.cancel('It took too long.');
    return refuse('source_unavailable', 'The source did not answer in time.');
  }
  // A handle promises that the operation can be looked up, whatever happens next.
  if (waited === 'time' && !operation.ending) {
    const recorded = await runtime.record(operation).then(
      () => true,
      () => false,
    );
    if (!recorded) return operation.whenEnded(RECORD_RETRY_MS).then(() => attend(attending, call, operation, 0));
  }
  if (operation.ending) return outcomeOfEnding(operation.ending, operationId);
  if (operation.unrecorded) {
    return { ...doubt('outcome_unrecorded', 'The call ran, but the instance cannot write its journal.'), operationId };
  }
  operation.handedOff = true;
  const awaitingApproval = operation.status === 'awaiting_approval' || undefined;
  return { status: 'running', operationId, startedAt: new Date(operation.startedAt).toISOString(), awaitingApproval };
}
