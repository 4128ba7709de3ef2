/* From a request in the SDK's hands to a call, and from its outcome to what a handler returns or throws. */
import { type InputRequests, inputRequired, ProtocolError, type ServerContext } from '@modelcontextprotocol/server';
import type { JsonObject } from '../../contracts/json.ts';
import { explain } from '../../contracts/results.ts';
import type { Relayed } from './exchange.ts';

/** The JSON-RPC codes of a refusal and a doubt, for methods whose results cannot carry one. */
const CODES = { refused: 403, unknown: 504 };

/** The SDK lifts the answers of a repeated call out of its params. The agent needs them back. */
export function withAnswers(params: JsonObject, { mcpReq }: ServerContext): JsonObject {
  return answering(params, mcpReq.requestState<string>(), mcpReq.inputResponses);
}

/** A `requestState` names the operation that asked, and the call on which it did. */
export function answering(params: JsonObject, state: unknown, inputResponses: unknown): JsonObject {
  if (typeof state !== 'string') return inputResponses ? { ...params, inputResponses } : params;
  const [requestState, ...askedOn] = state.split('.');
  return { ...params, requestState, askedOn: askedOn.join('.'), inputResponses };
}

export function plainResult({ id, callId, outcome }: Relayed): JsonObject {
  switch (outcome.status) {
    case 'done':
      return outcome.result;
    case 'asking':
      // The state names the operation and the call that was asked. It is useless to anyone but their holder.
      return inputRequired({
        inputRequests: outcome.questions as InputRequests,
        requestState: `${outcome.operationId}.${callId}`,
      });
    case 'error':
      throw new ProtocolError(outcome.error.code, outcome.error.message, outcome.error.data);
    case 'refused':
    case 'unknown':
      throw new ProtocolError(CODES[outcome.status], explain(outcome, id), {
        status: outcome.status,
        code: outcome.code,
        scope: outcome.scope,
        id,
      });
    case 'running':
    case 'withdrawn':
      throw new ProtocolError(CODES.unknown, `The request ended without an answer. Repeat it. Id: ${id}`);
  }
}
