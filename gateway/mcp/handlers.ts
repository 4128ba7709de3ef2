/* What each MCP method means here. The SDK has checked the request, and will encode the result for the client's era. */
import {
  type CallToolResult,
  type ListToolsResult,
  type Server,
  type ServerCapabilities,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { isJsonObject } from '../../contracts/json.ts';
import { TASKS_EXTENSION } from '../../contracts/tasks.ts';
import { VERSION } from '../../contracts/version.ts';
import type { ExchangeOf, Peer } from './exchange.ts';
import { toolResult, withAnswers } from './outcomes.ts';
import { installTasks } from './tasks.ts';

export const SERVER_INFO = { name: 'postern', version: VERSION };
const COMMON: ServerCapabilities = { tools: {} };
export const CAPABILITIES = { legacy: COMMON, modern: { ...COMMON, extensions: { [TASKS_EXTENSION]: {} } } };

export const MODERN_REVISION = '2026-07-28';
export const LEGACY_REVISIONS = SUPPORTED_PROTOCOL_VERSIONS.filter((revision) => revision < MODERN_REVISION);

/** The client's revision if it is one of ours, else our newest of its era. */
export function negotiate(requested: string): string {
  return LEGACY_REVISIONS.includes(requested) ? requested : '2025-11-25';
}

export function installHandlers(server: Server, era: Peer['era'], exchangeOf: ExchangeOf): void {
  if (era === 'modern') installTasks(server, exchangeOf);

  // The SDK's own handler would remember the client, and this server is shared by all of them.
  server.setRequestHandler('initialize', ({ params }) => ({
    protocolVersion: negotiate(params.protocolVersion),
    capabilities: CAPABILITIES.legacy,
    serverInfo: SERVER_INFO,
  }));

  server.setRequestHandler('tools/list', async (_, context) => {
    const { tools } = await exchangeOf(context).peer.port.view('fresh');
    return { tools: [...tools.values()] } as ListToolsResult;
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const exchange = exchangeOf(context);
    const relayed = await exchange.relay('tools/call', withAnswers(params, context));
    const result = toolResult(relayed, exchange.peer) as CallToolResult;
    if (result.structuredContent === undefined) return result;
    const schema = (await exchange.peer.port.view()).tools.get(params.name)?.outputSchema;
    return server.projectCallToolResult(result, isJsonObject(schema) ? schema : undefined);
  });
}
