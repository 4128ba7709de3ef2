import type { InFlight } from '../../contracts/in-flight.ts';
import type { OperationReport } from '../../contracts/operations.ts';
import { isOpen } from '../../contracts/statuses.ts';
import type { Instance } from '../instance.ts';
import type { Author } from '../people/people.ts';
import type { Operation } from './operation.ts';
import type { OperationRow } from './store.ts';

/** The author of what the agent does by itself. */
export const AGENT: Author = { actor: null, via: { kind: 'agent' } };

/** The operations that are running in this process. There are none when a command runs while the agent is stopped. */
export type Live = Pick<InFlight<string, Operation>, 'get' | 'values'>;

export function reportOf({ operations }: Instance, live: Live, row: OperationRow): OperationReport {
  const { id, personId, tool, source, access, status, startedAt } = row;
  return {
    status,
    operationId: id,
    personId,
    actor: operations.authorOf(row).actor,
    tool,
    source,
    access,
    startedAt,
    endedAt: row.endedAt ?? undefined,
    progress: isOpen(status) ? live.get(id)?.lastProgress : undefined,
    code: row.code ?? undefined,
    reason: row.reason ?? undefined,
  };
}

/**
 * Stops an operation, as far as its source allows. From this moment it commits nothing, and once this resolves the
 * request is on disk, so that a restart does not take the operation up again.
 */
export async function cancelOperation(
  instance: Instance,
  live: Live,
  id: string,
  by: Author,
  reason: string,
): Promise<void> {
  const operation = live.get(id);
  operation?.cancel(reason);
  if (operation && !operation.recorded) return;
  await instance.journal.commit((tx) => {
    const row = instance.operations.get(id);
    if (row?.endedSeq !== null || row.reason !== null) return;
    tx.append({ ...by, operationId: id, type: 'call.cancel_requested', data: { tool: row.tool, reason } });
  });
}
