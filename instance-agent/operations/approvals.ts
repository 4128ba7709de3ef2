import { Failure } from '../../contracts/failure.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { notStarted } from '../../contracts/operations.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Transaction } from '../../journal/journal.ts';
import type { Instance } from '../instance.ts';
import type { Author } from '../people/people.ts';
import type { OperationRow } from './store.ts';

/** When a request that nobody has decided lapses. It is fixed when the request is made. */
export function expiryOf({ operations }: Instance, row: OperationRow): number {
  return Date.parse(String(operations.startOf(row)?.data.expiresAt));
}

/** What a call hands its source beside the arguments. It can steer a tool, so whoever approves sees it too. */
export function alsoSent({ _meta, inputResponses }: JsonObject): JsonObject | undefined {
  // The source gets a progress token of the agent's own.
  const { progressToken: _, ...passedOn } = isJsonObject(_meta) ? _meta : {};
  if (Object.keys(passedOn).length > 0) return { _meta: passedOn, inputResponses };
  return inputResponses === undefined ? undefined : { inputResponses };
}

function undecided(instance: Instance, id: string): OperationRow {
  const row = instance.operations.get(id);
  if (!row) throw new Failure(`There is no operation ${id}. See "postern op list --status awaiting_approval".`);
  if (row.status === 'awaiting_approval' && row.reason === null) return row;
  throw new Failure(`${id} is not waiting for approval: it is ${row.status}. ${row.reason ?? ''}`.trim());
}

/** Lets the stored arguments run, once. The caller's right to them is checked again before they do. */
export function approve(tx: Transaction, instance: Instance, id: string, manager: Author): void {
  const row = undecided(instance, id);
  if (expiryOf(instance, row) <= Date.now()) throw new Failure(`${id} has expired. Its caller has to ask again.`);
  tx.append({ ...manager, operationId: row.id, type: 'approval.granted', data: { tool: row.tool } });
}

export function deny(tx: Transaction, instance: Instance, id: string, manager: Author, why?: string): void {
  const said = why ? `: ${why.trim().replace(/[.!?]?$/, (mark) => mark || '.')}` : '.';
  close(
    tx,
    instance,
    undecided(instance, id),
    { ...manager, type: 'approval.denied' },
    refuse('approval_denied', `${manager.actor?.name} denied the call${said}`),
  );
}

export function expire(tx: Transaction, instance: Instance, id: string): void {
  const row = instance.operations.get(id);
  if (row?.status !== 'awaiting_approval') return;
  close(
    tx,
    instance,
    row,
    { actor: null, via: { kind: 'agent' }, type: 'approval.expired' },
    refuse('approval_expired', 'No manager decided in time.'),
  );
}

function close(
  tx: Transaction,
  { operations }: Instance,
  row: OperationRow,
  decision: Author & { type: string },
  refusal: Refusal,
): void {
  tx.append({ ...decision, operationId: row.id, data: { tool: row.tool } });
  operations.finish(tx, operations.authorOf(row), row.tool, notStarted(refusal));
}
