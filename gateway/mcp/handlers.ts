/* What each MCP method means here. The SDK has checked the request, and will encode the result for the client's era. */
import {
  type CallToolResult,
  type InputRequests,
  inputRequired,
  type InputRequiredResult,
  type ListToolsResult,
  ProtocolError,
  type Server,
  type ServerCapabilities,
  type ServerContext,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import type { Outcome } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { explainedResult, runningResult } from '../../contracts/results.ts';
import { VERSION } from '../../contracts/version.ts';
import type { Exchange } from './exchange.ts';

export const SERVER_INFO = { name: 'postern', version: VERSION };
export const CAPABILITIES: ServerCapabilities = { tools: {} };

export const MODERN_REVISION = '2026-07-28';
export const LEGACY_REVISIONS = SUPPORTED_PROTOCOL_VERSIONS.filter((revision) => revision < MODERN_REVISION);

/** The client's revision if it is one of ours, else our newest of its era. */
export function negotiate(requested: string): string {
  return LEGACY_REVISIONS.includes(requested) ? requested : '2025-11-25';
}

export function installHandlers(server: Server, exchangeOf: (context: ServerContext) => Exchange): void {
  // The SDK's own handler would remember the client, and this server is shared by all of them.
  server.setRequestHandler('initialize', ({ params }) => ({
    protocolVersion: negotiate(params.protocolVersion),
    capabilities: CAPABILITIES,
    serverInfo: SERVER_INFO,
  }));

  server.setRequestHandler('tools/list', async (_, context) => {
    const { tools } = await exchangeOf(context).peer.port.view();
    return { tools: [...tools.values()] } as ListToolsResult;
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const exchange = exchangeOf(context);
    const { id, outcome } = await exchange.relay(
      'tools/call',
      withAnswers(params, context),
      params._meta?.progressToken,
    );
    if (outcome.status === 'asking') return asking(outcome);
    const result = toolResult(outcome, id) as CallToolResult;
    if (result.structuredContent === undefined) return result;
    const schema = (await exchange.peer.port.view()).tools.get(params.name)?.outputSchema;
    return server.projectCallToolResult(result, isJsonObject(schema) ? schema : undefined);
  });
}

/** The SDK lifts the answers of a repeated call out of its params. The agent needs them back. */
function withAnswers(params: JsonObject, { mcpReq }: ServerContext): JsonObject {
  const [requestState, inputResponses] = [mcpReq.requestState(), mcpReq.inputResponses];
  return requestState === undefined && !inputResponses ? params : { ...params, requestState, inputResponses };
}

/** The state is the operation's id, which is useless to anyone but its holder. */
function asking({ operationId, questions }: Outcome & { status: 'asking' }): InputRequiredResult {
  return inputRequired({ inputRequests: questions as InputRequests, requestState: operationId });
}

function toolResult(outcome: Exclude<Outcome, { status: 'asking' }>, callId: string): JsonObject {
  switch (outcome.status) {
    case 'done':
      return outcome.result;
    case 'running':
      return runningResult(outcome.operationId);
    case 'refused':
    case 'unknown':
      return explainedResult(outcome, outcome.operationId ?? callId);
    case 'error':
      throw new ProtocolError(outcome.error.code, outcome.error.message, outcome.error.data);
    case 'withdrawn':
      return { content: [] };
  }
}
