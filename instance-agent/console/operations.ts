import type { AwaitingApproval } from '../../contracts/console.ts';
import { stringifyExact } from '../../contracts/exact-json.ts';
import { Failure } from '../../contracts/failure.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import { OPEN_STATUSES } from '../../contracts/statuses.ts';
import { alsoSent, approve, deny, expiryOf } from '../operations/approvals.ts';
import { NOT_YOURS } from '../operations/lookup.ts';
import type { StoredRequest } from '../operations/runtime.ts';
import type { OperationRow } from '../operations/store.ts';
import { operationsPage } from '../sources/builtin/operations.ts';
import { asManager, type ConsoleContext, type Handlers } from './handler.ts';

const PAGE = 50;

function awaiting(row: OperationRow, { instance, lookup, caller }: ConsoleContext): AwaitingApproval {
  const summary = String(instance.operations.startOf(row)?.data.summary);
  return { ...lookup.report(caller, row), summary, expiresAt: new Date(expiryOf(instance, row)).toISOString() };
}

function reportOn(id: string, { instance, lookup, caller }: ConsoleContext) {
  const row = instance.operations.get(id);
  return row ? lookup.report(caller, row) : NOT_YOURS;
}

export const OPERATION_HANDLERS: Handlers<'operations' | 'cancel' | 'approvals' | 'approval' | 'approve' | 'deny'> = {
  operations(query, { instance, lookup, cursors, caller }) {
    const parts = { lookup, cursors, store: instance.operations };
    const page = operationsPage(parts, caller, { ...query, limit: PAGE });
    if (isRefusal(page)) return page;
    const open = (query.status || query.cursor ? [] : OPEN_STATUSES).flatMap((status) => {
      const some = operationsPage(parts, caller, { status, limit: PAGE });
      return isRefusal(some) ? [] : some.operations;
    });
    return { open, page: page.operations, nextCursor: page.nextCursor };
  },

  async cancel({ id }, context) {
    const row = await context.lookup.cancel(context.caller, id);
    if (row === 'unknown') return NOT_YOURS;
    return isRefusal(row) ? row : reportOn(id, context);
  },

  approvals(_, context) {
    const rows = context.instance.operations.list({ status: 'awaiting_approval', limit: -1 });
    return { approvals: rows.toReversed().map((row) => awaiting(row, context)) };
  },

  /** The one time that a manager sees another's arguments: while the call waits for their decision. */
  approval({ id }, context) {
    const { operations } = context.instance;
    const row = operations.get(id);
    const request = row?.status === 'awaiting_approval' && operations.payload<StoredRequest>(row.startedSeq);
    if (!row || !request) throw new Failure('This call is no longer waiting for approval.');
    const extras = alsoSent(request.params);
    return {
      ...awaiting(row, context),
      argumentsJson: stringifyExact(request.params.arguments ?? {}, 2),
      alsoSentJson: extras && stringifyExact(extras, 2),
    };
  },

  async approve({ id }, context) {
    const { instance, agent, author } = context;
    await agent.checkGrants();
    await asManager(context, (tx) => approve(tx, instance, id, author));
    return reportOn(id, context);
  },

  async deny({ id, reason }, context) {
    const { instance, author } = context;
    await asManager(context, (tx) => deny(tx, instance, id, author, reason));
    return reportOn(id, context);
  },
};
