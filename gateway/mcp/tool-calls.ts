/*
 * `tools/call` is nearly all of the traffic, and the SDK's server spends a third of the gateway's time on it: it checks
 * each message against several schemas, and checks results that the agent has checked already. So this one method is
 * served here.
 */
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  type JSONRPCRequest,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/server';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { explainedResult, runningResult } from '../../contracts/results.ts';
import { declaresTasks, taskOf } from '../../contracts/tasks.ts';
import type { Exchange, Peer, Relayed } from './exchange.ts';
import { SERVER_INFO } from './handlers.ts';
import { answering, plainResult } from './outcomes.ts';

const ENVELOPE_KEYS = new Set<string>([
  PROTOCOL_VERSION_META_KEY,
  CLIENT_INFO_META_KEY,
  CLIENT_CAPABILITIES_META_KEY,
  LOG_LEVEL_META_KEY,
]);

function problemWith({ name, arguments: args, requestState, inputResponses }: JsonObject): string | undefined {
  if (typeof name !== 'string') return '"name" must be a string';
  if (args !== undefined && !isJsonObject(args)) return '"arguments" must be an object';
  if (requestState !== undefined && typeof requestState !== 'string') return '"requestState" must be a string';
  return inputResponses === undefined || isJsonObject(inputResponses)
    ? undefined
    : '"inputResponses" must be an object';
}

/** A model reads a tool's result, so handles, refusals and doubts are results too. */
function toolResult(relayed: Relayed, { era, client }: Peer): JsonObject {
  const { id, outcome } = relayed;
  if (outcome.status === 'refused' || outcome.status === 'unknown')
    return explainedResult(outcome, outcome.operationId ?? id);
  if (outcome.status !== 'running') return plainResult(relayed);
  if (era === 'legacy' || !declaresTasks(client.capabilities)) return runningResult(outcome);
  return { resultType: 'task', ...taskOf(outcome.operationId, outcome.startedAt) };
}

/** Resolves with the result as the client's era has it, or rejects with a `ProtocolError`. */
export async function callTool(
  exchange: Exchange,
  { params = {} }: JSONRPCRequest,
  server: Server,
): Promise<JsonObject> {
  const problem = problemWith(params);
  if (problem) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Invalid tools/call request: ${problem}.`);
  const { peer } = exchange;
  const { name, requestState, inputResponses } = params;
  const call = answering(
    { name, arguments: params.arguments, _meta: ownMeta(params._meta) },
    requestState,
    inputResponses,
  );
  let result = toolResult(await exchange.relay('tools/call', call), peer);
  if (result.structuredContent !== undefined) {
    const schema = (await peer.port.view()).tools.get(String(name))?.outputSchema;
    result = server.projectCallToolResult(result as CallToolResult, isJsonObject(schema) ? schema : undefined);
  }
  if (peer.era === 'legacy') return result;
  const _meta = { ...(isJsonObject(result._meta) && result._meta), [SERVER_INFO_META_KEY]: SERVER_INFO };
  return { resultType: 'complete', ...result, _meta };
}

/** What a client says of itself in each request is for this hop only. */
function ownMeta(meta: JsonObject | undefined): JsonObject | undefined {
  const kept = meta && Object.entries(meta).filter(([key]) => !ENVELOPE_KEYS.has(key));
  return kept?.length ? Object.fromEntries(kept) : undefined;
}
