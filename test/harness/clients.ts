import {
  Client as ClientV2,
  StreamableHTTPClientTransport as TransportV2,
  type CallToolResult,
  type ClientCapabilities,
  type Progress,
  type Tool,
  type VersionNegotiationMode,
} from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onCleanUp } from './scratch.ts';

const CLIENT_INFO = { name: 'postern-tests', version: '1.0.0' };

export interface ConnectOptions {
  capabilities?: ClientCapabilities;
}

export interface CallOptions {
  onprogress?: (progress: Progress) => void;
  signal?: AbortSignal;
  _meta?: Record<string, unknown>;
}

/** What the official clients have in common. `cleanUp` closes any that is left open. */
export interface TestClient<Client = ClientV1 | ClientV2> {
  readonly client: Client;
  /** Undefined on 2026-07-28, which has no sessions. */
  readonly sessionId: string | undefined;
  /** Always asks the server, never the client's cache. */
  listTools(): Promise<Tool[]>;
  callTool(name: string, args?: Record<string, unknown>, options?: CallOptions): Promise<CallToolResult>;
  close(): Promise<void>;
}

const bearing = (token: string) => ({ requestInit: { headers: { authorization: `Bearer ${token}` } } });

export async function connectV1(url: string, token: string, options?: ConnectOptions): Promise<TestClient<ClientV1>> {
  const client = new ClientV1(CLIENT_INFO, options);
  const transport = new TransportV1(new URL(url), bearing(token));
  onCleanUp(() => client.close());
  await client.connect(transport);
  return {
    client,
    sessionId: transport.sessionId,
    listTools: async () => (await client.listTools()).tools as Tool[],
    callTool: async (name, args = {}, { _meta, ...request } = {}) =>
      (await client.callTool({ name, arguments: args, _meta }, undefined, request)) as CallToolResult,
    close: () => client.close(),
  };
}

function connectV2(mode: VersionNegotiationMode) {
  return async (url: string, token: string, options?: ConnectOptions): Promise<TestClient<ClientV2>> => {
    const client = new ClientV2(CLIENT_INFO, { ...options, versionNegotiation: { mode } });
    const transport = new TransportV2(new URL(url), bearing(token));
    onCleanUp(() => client.close());
    await client.connect(transport);
    return {
      client,
      sessionId: transport.sessionId,
      listTools: async () => (await client.listTools(undefined, { cacheMode: 'refresh' })).tools,
      callTool: (name, args = {}, { _meta, ...request } = {}) =>
        client.callTool({ name, arguments: args, _meta }, request),
      close: () => client.close(),
    };
  };
}

export const connectV2In2025 = connectV2('legacy');
/** Fails rather than fall back to an older revision. */
export const connectV2In2026 = connectV2({ pin: '2026-07-28' });

/** For `describe.each(clients)('$name', ({ connect }) => …)`. */
export const clients: { name: string; connect: (...args: Parameters<typeof connectV1>) => Promise<TestClient> }[] = [
  { name: 'the 1.x client', connect: connectV1 },
  { name: 'the 2.x client in the 2025 era', connect: connectV2In2025 },
  { name: 'the 2.x client on 2026-07-28', connect: connectV2In2026 },
];
