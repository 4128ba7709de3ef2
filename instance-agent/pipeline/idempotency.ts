import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isJsonObject } from '../../contracts/json.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { IDEMPOTENCY_META } from '../../contracts/results.ts';
import type { Operation } from '../operations/operation.ts';
import type { Runtime, StoredRequest } from '../operations/runtime.ts';
import type { OperationRow, OperationStore } from '../operations/store.ts';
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
