import type { CallToolResult } from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import type { TestClient } from './clients.ts';
import { BUILT_BINARY } from './postern.ts';
import { onCleanUp } from './scratch.ts';

export interface Standing {
  status: string;
  operationId: string;
  progress?: { progress: number };
  reason?: string;
  result?: CallToolResult;
}

type Calling = Pick<TestClient, 'callTool'>;

/** The id in a running handle. Throws if the result is anything else. */
export function handleOf(result: CallToolResult | undefined): string {
  const { status, operationId } = (result?.structuredContent ?? {}) as Partial<Standing>;
  if (!operationId || status === 'succeeded') throw new Error(`Not a handle: ${JSON.stringify(result)}`);
  return operationId;
}

export async function statusOf(client: Calling, operationId: string, waitSeconds = 0): Promise<Standing> {
  const result = await client.callTool('op_status', { operationId, waitSeconds });
  if (result.isError) throw new Error(JSON.stringify(result));
  return result.structuredContent as Standing;
}

/** The 1.x client on `postern stdio`. */
export async function connectStdio(dir: string, ...options: string[]): Promise<Calling & { client: Client }> {
  const client = new Client({ name: 'local-client', version: '1.0.0' });
  onCleanUp(() => client.close());
  const args = [BUILT_BINARY, 'stdio', '--dir', dir, ...options];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  return {
    client,
    callTool: async (name, args = {}, { _meta, ...request } = {}) =>
      (await client.callTool({ name, arguments: args, _meta }, undefined, request)) as CallToolResult,
  };
}
