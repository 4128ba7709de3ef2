/* The Tasks extension: the same operations, for clients that poll by themselves. A task is its caller's alone. */
import { done, type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import type { JsonObject } from '../../contracts/json.ts';
import { outcomeOfEnding } from '../../contracts/operations.ts';
import { isOpen } from '../../contracts/statuses.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import { explainedResult } from '../../contracts/results.ts';
import { taskOf } from '../../contracts/tasks.ts';
import { type Lookup, mayRead } from '../operations/lookup.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { OperationRow, OperationStore } from '../operations/store.ts';
import { deliverAnswers, mayAnswer } from './attend.ts';
import type { OpenCall } from './open-call.ts';
import type { Method } from './pipeline.ts';

const NO_SUCH_TASK: Outcome = { status: 'error', error: { code: RPC_ERRORS.invalidParams, message: 'Task not found' } };

/** A cancel is answered once the work has stopped, or after this long. */
const CANCEL_WAIT_MS = 500;

export function taskMethods(lookup: Lookup, runtime: Runtime, store: OperationStore): [string, Method][] {
  function detail(row: OperationRow, call: OpenCall): JsonObject {
    if (isOpen(row.status)) {
      const operation = runtime.live.get(row.id);
      const questions = operation ? call.answerable(operation) : [];
      if (questions.length > 0) return { status: 'input_required', inputRequests: Object.fromEntries(questions) };
      return { statusMessage: operation?.lastProgress?.message ?? row.status };
    }
    if (row.status === 'cancelled') return { status: 'cancelled', statusMessage: row.reason };
    const outcome = outcomeOfEnding(store.endingOf(row), row.id);
    if (outcome.status === 'error') return { status: 'failed', error: outcome.error };
    const result = outcome.status === 'done' ? outcome.result : explainedResult(outcome, row.id);
    return { status: 'completed', result: { ...result, resultType: 'complete' } };
  }

  const method = (act: (row: OperationRow, call: OpenCall) => Outcome | Promise<Outcome>): Method => ({
    exempt: () => true,
    async handle(call) {
      const row = await lookup.find(call.caller, String(call.params.taskId));
      return row && !isRefusal(row) && mayRead(call.caller, row) ? act(row, call) : NO_SUCH_TASK;
    },
  });

  return [
    [
      'tasks/get',
      method((row, call) => done({ ...taskOf(row.id, row.startedAt, row.endedAt ?? undefined), ...detail(row, call) })),
    ],
    [
      'tasks/update',
      method(({ id }, { caller, params }) => {
        const operation = runtime.live.get(id);
        if (operation && mayAnswer(caller, operation)) deliverAnswers(operation, params.inputResponses);
        return done();
      }),
    ],
    [
      'tasks/cancel',
      method(async ({ id }, call) => {
        const cancelled = await lookup.cancel(call.caller, id);
        const operation = runtime.live.get(id);
        if (isRefusal(cancelled)) return cancelled;
        if (operation) await call.wait(operation, CANCEL_WAIT_MS, 'quietly');
        return done();
      }),
    ],
  ];
}
