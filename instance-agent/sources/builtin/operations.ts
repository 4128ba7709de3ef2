import { z } from 'zod';
import { done, type Outcome } from '../../../contracts/calls.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import { isOpen, type Status, STATUSES } from '../../../contracts/statuses.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { type Lookup, mayRead } from '../../operations/lookup.ts';
import type { Runtime } from '../../operations/runtime.ts';
import type { OperationRow, OperationStore } from '../../operations/store.ts';
import { asking } from '../../pipeline/attend.ts';
import type { OpenCall } from '../../pipeline/open-call.ts';
import type { Caller } from '../source.ts';
import { type Builtin, builtin } from './builtin.ts';
import type { Cursors } from './cursors.ts';

/** Clients give up after about 60 s, so a longer wait is cut to this. */
const MAX_WAIT_SECONDS = 50;

/** How long `op_cancel` waits to see the work stop. */
const CANCEL_WAIT_MS = 3000;

const ADVICE: Partial<Record<Status, string>> = {
  queued: 'It is waiting for its turn. Call op_status again with waitSeconds.',
  awaiting_approval: 'A manager has to approve it first. Tell the user, and call op_status again later.',
  running: 'It is still running. Call op_status again with waitSeconds.',
  interrupted: 'It may or may not have taken effect. Check before you repeat it.',
  unknown: "The instance's history does not cover it, so it may or may not have taken effect.",
};

const operationId = z.string().trim().describe('From a running handle, an unknown outcome or op_list');

export interface OperationToolsOptions {
  lookup: Lookup;
  runtime: Runtime;
  store: OperationStore;
  cursors: Cursors;
}

/** Newest first. A manager sees everyone's, unless they ask for `mine`. */
export function operationsPage(
  { lookup, store, cursors }: Omit<OperationToolsOptions, 'runtime'>,
  caller: Caller,
  {
    status,
    mine,
    limit,
    cursor,
  }: { status?: Status | undefined; mine?: boolean; limit: number; cursor?: string | undefined },
) {
  const { id: personId, role } = caller.member;
  const before = cursor && cursors.open(cursor, personId, 'operations');
  if (cursor && !before) return refuse('invalid_arguments', 'That cursor is not one of yours.');
  const rows = store.list({
    status,
    before,
    personId: role === 'manager' && !mine ? undefined : personId,
    limit: limit + 1,
  });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const operations = rows.slice(0, limit).map((row) => {
    const { personId: _, ...report } = lookup.report(caller, row);
    const summary = mayRead(caller, row) ? (store.startOf(row)?.data.summary as string | undefined) : undefined;
    return { ...report, summary };
  });
  return { operations, nextCursor: last && cursors.seal(last.id, personId, 'operations') };
}

export function operationTools({ lookup, runtime, store, cursors }: OperationToolsOptions): Builtin[] {
  async function statusAfter(
    waitMs: number,
    id: string,
    found: OperationRow | Refusal | 'unknown',
    call: OpenCall,
  ): Promise<Outcome> {
    if (isRefusal(found)) return found;
    if (found === 'unknown') return done(structuredResult({ status: found, operationId: id }, ADVICE.unknown ?? ''));
    const operation = runtime.live.get(found.id);
    if (operation) {
      const waited = await call.wait(operation, waitMs, mayRead(call.caller, found) ? undefined : 'quietly');
      if (waited === 'withdrawn') return { status: 'withdrawn' };
      if (waited === 'unrecorded') await operation.whenEnded(waitMs);
      if (waited === 'asking') return asking(call, operation);
    }
    return done(statusResult(store.get(found.id) ?? found, call));
  }

  function statusResult(row: OperationRow, { caller }: OpenCall): JsonObject {
    const { personId: _, ...report } = lookup.report(caller, row);
    const readable = mayRead(caller, row);
    const advice = [ADVICE[row.status] ?? []].flat();
    const questions = readable
      ? [...(runtime.live.get(row.id)?.questions.values() ?? [])].map(({ question }) => question)
      : [];
    if (questions.length > 0) {
      const cannot =
        'It waits for an answer that this client cannot give. Call op_status from one that can, or cancel it.';
      return structuredResult({ ...report, questions }, cannot);
    }
    const ending = readable && !isOpen(row.status) ? store.endingOf(row) : undefined;
    if (!ending || !('result' in ending))
      return structuredResult({ ...report, ...(ending && 'error' in ending && { error: ending.error }) }, ...advice);
    // The result's own blocks follow the status, so that a model sees images as images.
    const { content } = structuredResult(report);
    return {
      content: [content, ending.result.content ?? []].flat(),
      structuredContent: { ...report, result: ending.result },
    };
  }

  return [
    builtin({
      name: 'op_status',
      description:
        'Tells how an operation stands, and gives its result once it has ended. Use it when a call answers "running", or when its outcome is unknown.',
      input: z.object({
        operationId,
        waitSeconds: z
          .number()
          .min(0)
          .default(0)
          .describe(`Wait up to this long for the end; at most ${MAX_WAIT_SECONDS} count`),
      }),
      exempt: true,
      answer: async ({ operationId: id, waitSeconds }, call) =>
        statusAfter(Math.min(waitSeconds, MAX_WAIT_SECONDS) * 1000, id, await lookup.settle(call.caller, id), call),
    }),
    builtin({
      name: 'op_cancel',
      description:
        'Asks an operation to stop, and tells how it then stands. What it has already changed stays changed.',
      input: z.object({ operationId }),
      readOnly: false,
      exempt: true,
      answer: async ({ operationId: id }, call) =>
        statusAfter(CANCEL_WAIT_MS, id, await lookup.cancel(call.caller, id), call),
    }),
    builtin({
      name: 'op_list',
      description: "Lists operations, newest first: writes and long calls. Managers see everyone's, others their own.",
      input: z.object({
        status: z.enum(STATUSES).optional(),
        mine: z.boolean().default(false).describe('For managers: only your own'),
        limit: z.int().min(1).max(200).default(20),
        cursor: z.string().optional().describe('The nextCursor of the page before'),
      }),
      exempt: true,
      answer(query, { caller }) {
        const page = operationsPage({ lookup, store, cursors }, caller, query);
        return isRefusal(page) ? page : done(structuredResult(page));
      },
    }),
  ];
}
