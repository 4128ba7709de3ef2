import { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import { isOpen, STATUSES } from '../../contracts/statuses.ts';
import { alsoSent, approve, deny } from '../operations/approvals.ts';
import { cancelOperation, reportOf } from '../operations/reports.ts';
import type { StoredRequest } from '../operations/runtime.ts';
import type { OperationRow } from '../operations/store.ts';
import { cliAuthor, command, type CommandContext } from './command.ts';

/** How long `op cancel` and `op approve` wait to see the operation end. */
const SETTLE_MS = 3000;

const Id = z.object({ id: z.string() });

export function rowOf({ instance }: CommandContext, id: string): OperationRow {
  const row = instance.operations.get(id.trim());
  if (!row) throw new Failure(`There is no operation ${id}. See "postern op list".`);
  return row;
}

export function report(context: CommandContext, id: string) {
  const row = rowOf(context, id);
  const { instance, live = new Map() } = context;
  return {
    ...reportOf(instance, live, row),
    summary: instance.operations.startOf(row)?.data.summary as string | undefined,
  };
}

export const OPERATION_COMMANDS = {
  'op.list': command(z.object({ status: z.enum(STATUSES).optional(), limit: z.int() }), (filter, context) =>
    context.instance.operations.list(filter).map(({ id }) => report(context, id)),
  ),

  'op.show': command(Id, ({ id }, context) => {
    const row = rowOf(context, id);
    const { operations } = context.instance;
    const { params = {} } = operations.payload<StoredRequest>(row.startedSeq) ?? {};
    const ending = isOpen(row.status) ? undefined : operations.endingOf(row);
    return {
      ...report(context, id),
      expiresAt: operations.startOf(row)?.data.expiresAt as string | undefined,
      arguments: params.arguments,
      alsoSent: alsoSent(params),
      result: ending && 'result' in ending ? ending.result : undefined,
      error: ending && 'error' in ending ? ending.error : undefined,
    };
  }),

  'op.cancel': command(Id, async ({ id }, context) => {
    const { instance, live = new Map() } = context;
    const row = rowOf(context, id);
    const author = cliAuthor(instance);
    await cancelOperation(instance, live, row.id, author, `${author.actor?.name} cancelled the call.`);
    await context.live?.get(row.id)?.whenEnded(SETTLE_MS);
    return report(context, id);
  }),

  'op.approve': command(Id, async ({ id }, context) => {
    const { instance, agent } = context;
    const row = rowOf(context, id);
    await agent?.checkGrants();
    await instance.journal.commit((tx) => approve(tx, instance, row.id, cliAuthor(instance)));
    await context.live?.get(row.id)?.whenEnded(SETTLE_MS);
    return report(context, id);
  }),

  'op.deny': command(Id.extend({ reason: z.string().max(500).optional() }), async ({ id, reason }, context) => {
    const { instance } = context;
    await instance.journal.commit((tx) => deny(tx, instance, rowOf(context, id).id, cliAuthor(instance), reason));
    return report(context, id);
  }),

  'op.resolve': command(
    Id.extend({ status: z.enum(['succeeded', 'failed']), note: z.string().optional() }),
    async ({ id, status, note }, context) => {
      await context.instance.journal.commit((tx) => {
        const row = rowOf(context, id);
        if (row.status !== 'interrupted')
          throw new Failure(`${id} is ${row.status}. Only an interrupted operation needs resolving.`);
        const author = cliAuthor(context.instance);
        const reason = `It was interrupted, and ${author.actor?.name} found that it ${status}${note ? `: ${note}` : '.'}`;
        tx.append({ ...author, operationId: row.id, type: 'call.resolved', data: { tool: row.tool, status, reason } });
      });
      return report(context, id);
    },
  ),
};
