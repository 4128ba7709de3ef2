import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { connectV2In2025 } from '../harness/clients.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { stdioServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 20_000 };
const ran: number[] = [];
let instance: Instance;
let owner: RawClient;

/** Runs each call, and then answers it with the HTTP status that the call names. */
async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const { id, method, params } = (await json(request)) as {
    id?: number;
    method: string;
    params: { arguments: { status: number } };
  };
  if (method === 'tools/call') {
    ran.push(params.arguments.status);
    return void response.writeHead(params.arguments.status, { location: '/done' }).end();
  }
  const tools = [{ name: 'write', inputSchema: { type: 'object' } }];
  const result = { protocolVersion: '2025-11-25', capabilities: { tools: {} }, tools };
  response.writeHead(id === undefined ? 202 : 200, { 'content-type': 'application/json', 'mcp-session-id': 'one' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
}

beforeAll(async () => {
  const backend = createServer((request, response) => void serve(request, response));
  await once(backend.listen(0, '127.0.0.1').unref(), 'listening');
  const unruly = (env: object, settings?: object) => stdioServer('unruly', { env, ...settings });
  const mcpServers = {
    first: unruly({ WHO: 'first' }, { prefix: '', disabledTools: ['wipe', 'wpie'] }),
    'My Second': unruly({ WHO: 'second' }),
    own: unruly({ WHO: '${person.id}' }),
    endless: unruly({ MODE: 'endless' }),
    restless: unruly({ MODE: 'restless' }),
    web: { url: `http://127.0.0.1:${(backend.address() as AddressInfo).port}/mcp` },
  };
  instance = await (await startFleet()).addInstance({ mcpServers });
  owner = new RawClient(instance.url, instance.owner.token);
});

test.each([303, 408, 409, 499, 502])(
  'a write that is answered with HTTP %i is unknown, and runs once',
  async (status) => {
    expect(outcomeOf((await owner.call('web_write', { status })).result)?.status).toBe('unknown');
    expect(ran.filter((each) => each === status)).toHaveLength(1);
  },
);

test('what a server says to one ${person.id} is shown to nobody else', async () => {
  const ada = await instance.person('Ada', 'editor');
  const instructionsOf = async (token: string) => (await connectV2In2025(instance.url, token)).client.getInstructions();

  await expect.poll(() => instructionsOf(ada.token), patiently).toContain(ada.personId);
  expect(await instructionsOf(instance.owner.token)).not.toContain(ada.personId);
});

test('each tool leads to its own app when two sources use one URI', async () => {
  const { client } = await connectV2In2025(instance.url, instance.owner.token);
  const { tools } = await client.listTools();
  const uri = 'postern:My_Second/ui://app';

  expect(Object.fromEntries(tools.map(({ name, _meta }) => [name, _meta?.ui]))).toMatchObject({
    lists: { resourceUri: 'ui://app' },
    My_Second_lists: { resourceUri: uri },
  });
  expect((await client.readResource({ uri })).contents).toEqual([{ uri, text: 'second' }]);
});

test('a resource whose server dies is an error, and not an empty resource', async () => {
  const { client } = await connectV2In2025(instance.url, instance.owner.token);

  await expect(client.readResource({ uri: 'postern:own/fatal://read' })).rejects.toThrow('The server stopped');
});

test('the owner is told of an endless list, and of a disabled tool that does not exist', async () => {
  const lines = (await instance.cli('tools')).json as { name?: string }[];
  const byName = new Map(lines.map((line) => [line.name, line]));

  expect(byName.get('endless')).toMatchObject({ detail: expect.stringContaining('runs past') as string });
  expect(byName.get('first')).toMatchObject({ detail: expect.stringContaining('have: wpie.') as string });
  expect([...byName.keys()].filter((name) => name === 'wipe' || name?.startsWith('endless_'))).toEqual([]);
});

test('a server that announces a change with every list is read ever less often', async () => {
  await sleep(1000);

  expect(Number(textOf((await owner.call('restless_lists')).result))).toBeLessThan(25);
});

test('--sources takes a name as the config spells it', async () => {
  const viewer = await instance.person('Vic', 'viewer');

  const changed = await instance.cli('people', 'set-role', viewer.email, '--sources', 'My Second');

  expect(changed.json).toMatchObject([{ sources: ['My_Second'] }]);
});
