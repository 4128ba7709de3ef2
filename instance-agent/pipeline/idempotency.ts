import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isJsonObject } from '../../contracts/json.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { IDEMPOTENCY_META } from '../../contracts/results.ts';
import type { Instance } from '../instance.ts';
import type { Operation } from '../operations/operation.ts';
import type { Runtime, StoredRequest } from '../operations/runtime.ts';
import type { OperationRow, OperationStore } from '../operations/store.ts';
import { actorOf } from '../people/people.ts';
import type { OpenCall } from './open-call.ts';

/** The digest of the call's idempotency key, if it has one. The key itself may be anything, so it is not journalled. */
export function idempotencyKeyOf({ params, client, caller }: OpenCall): string | Refusal | undefined {
  const key = (isJsonObject(params._meta) ? params._meta[IDEMPOTENCY_META] : undefined) ?? client.idempotencyKey;
  if (key === undefined) return undefined;
  if (typeof key !== 'string' || key === '')
    return refuse('invalid_arguments', 'An idempotency key is a non-empty string.');
  return hash('sha256', `${caller.member.id} ${key}`, 'base64url');
}

/** The call that first used this key, running or ended, provided that it was the same call. */
export function firstUse(
  runtime: Runtime,
  store: OperationStore,
  key: string,
  tool: string,
  call: OpenCall,
): Operation | OperationRow | Refusal | undefined {
  const running = runtime.keyed.get(key);
  const row = running ? undefined : store.withKey(call.caller.member.id, key);
  const first = running ?? row;
  if (!first) return undefined;
  const params = running?.params ?? (row && store.payload<StoredRequest>(row.startedSeq)?.params);
  if (!params)
    return refuse('idempotency_conflict', `That key was used for ${first.id}, whose arguments are no longer kept.`);
  if (
    (running?.callable.name ?? row?.tool) === tool &&
    isDeepStrictEqual(params.arguments ?? {}, call.params.arguments ?? {})
  )
    return first;
  return refuse('idempotency_conflict', `That key was used for ${first.id}, with another tool or other arguments.`);
}

/** Makes the repeat's own id lead to the first call, for a caller whose answer is lost and who knows no other id. */
export async function recordRepeat(
  { journal, operations }: Instance,
  firstId: string,
  { id, caller }: OpenCall,
): Promise<void> {
  const author = { actor: actorOf(caller.member), via: caller.via, operationId: firstId };
  const recording = journal.commit((tx) => {
    const first = operations.get(firstId);
    if (first && !operations.get(id))
      tx.append({ ...author, type: 'call.repeated', data: { tool: first.tool, callId: id } });
  });
  // A repeat changes nothing, so a full disk need not keep the first outcome from its caller.
  await recording.catch(() => {});
}
