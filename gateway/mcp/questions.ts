/*
 * In the 2025 era a question is a request on the open stream, and its answer a new message that may reach any replica.
 * The request's id names the operation and the question, so whoever gets the answer takes it straight to the agent,
 * which checks that it comes from the person who was asked.
 */
import type { JSONRPCRequest, JSONRPCResponse } from '@modelcontextprotocol/server';
import type { CallEvent } from '../../contracts/calls.ts';
import type { JsonObject } from '../../contracts/json.ts';

export function questionRequest({ operationId, key, question }: CallEvent & { kind: 'question' }): JSONRPCRequest {
  const id = `${operationId}/${key}`;
  // The 2026 era dropped `elicitationId`, which older clients require.
  const params = question.params?.mode === 'url' ? { elicitationId: id, ...question.params } : question.params;
  return { jsonrpc: '2.0', id, method: question.method, ...(params && { params }) };
}

/** The params of the `answer` request that a client's response amounts to. */
export function answerOf(response: JSONRPCResponse): JsonObject | undefined {
  const [, operationId, key] = /^(op_\w+)\/(.*)$/s.exec(String(response.id)) ?? [];
  if (key === undefined) return undefined;
  return 'result' in response
    ? { operationId, responses: { [key]: response.result } }
    : { operationId, errors: { [key]: response.error } };
}
