/* What each MCP method means here. The SDK has checked the request, and will encode the result for the client's era. */
import {
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerCapabilities,
  type ServerContext,
  SUBSCRIPTION_ID_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import type { View } from '../../contracts/manifest.ts';
import { MODERN_REVISION, NEWEST_LEGACY_REVISION } from '../../contracts/revisions.ts';
import { TASKS_EXTENSION } from '../../contracts/tasks.ts';
import { VERSION } from '../../contracts/version.ts';
import type { ExchangeOf, Peer } from './exchange.ts';
import { listen } from './listener.ts';
import { plainResult, withAnswers } from './outcomes.ts';
import { installTasks } from './tasks.ts';

export const SERVER_INFO = { name: 'postern', version: VERSION };

/** The same for every instance: a session outlives changes to what its instance wraps. */
const COMMON: ServerCapabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};
export const CAPABILITIES = { legacy: COMMON, modern: { ...COMMON, extensions: { [TASKS_EXTENSION]: {} } } };

export const LEGACY_REVISIONS = SUPPORTED_PROTOCOL_VERSIONS.filter((revision) => revision < MODERN_REVISION);

/** The methods that only the agent can answer. The SDK turns away those that an era does not have. */
const RELAYED = [
  'resources/list',
  'resources/templates/list',
  'resources/read',
  'resources/subscribe',
  'resources/unsubscribe',
  'prompts/get',
  'completion/complete',
  'logging/setLevel',
] as const;

/** The client's revision if it is one of ours, else our newest of its era. */
export function negotiate(requested: string): string {
  return LEGACY_REVISIONS.includes(requested) ? requested : NEWEST_LEGACY_REVISION;
}

export function installHandlers(server: Server, era: Peer['era'], exchangeOf: ExchangeOf): void {
  /** Tools and prompts come in one page, since many clients never ask for a second. */
  function viewFor(context: ServerContext, cursor?: string): Promise<View> {
    if (cursor) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid cursor');
    return exchangeOf(context).peer.port.view('fresh');
  }

  if (era === 'legacy') {
    // The SDK's own handler would remember the client, and this server is shared by all of them.
    server.setRequestHandler('initialize', async ({ params }, context) => ({
      protocolVersion: negotiate(params.protocolVersion),
      capabilities: CAPABILITIES.legacy,
      serverInfo: SERVER_INFO,
      instructions: (await viewFor(context)).instructions,
    }));
  } else {
    server.use('server/discover', async (request, context, next) => ({
      ...(await next(request, context)),
      instructions: (await viewFor(context)).instructions,
    }));
    server.setRequestHandler('subscriptions/listen', async ({ params }, context) => {
      const exchange = exchangeOf(context);
      await listen(exchange, params.notifications);
      return { _meta: { [SUBSCRIPTION_ID_META_KEY]: exchange.requestId } };
    });
    installTasks(server, exchangeOf);
  }

  server.setRequestHandler('tools/list', async ({ params }, context) => {
    return { tools: [...(await viewFor(context, params?.cursor)).tools.values()] } as ListToolsResult;
  });

  server.setRequestHandler('prompts/list', async ({ params }, context) => {
    return { prompts: (await viewFor(context, params?.cursor)).prompts };
  });

  for (const method of RELAYED) {
    server.setRequestHandler(method, async ({ params = {} }, context) => {
      return plainResult(await exchangeOf(context).relay(method, withAnswers(params, context)));
    });
  }
}
