import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf } from '../harness/operations.ts';
import { BUILT_BINARY } from '../harness/postern.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { httpServer, stdioServer } from '../harness/wrapped-servers.ts';

type Era = 'legacy' | 'auto';
let fleet: Fleet;
let instance: Instance;
let bob: Account;

beforeAll(async () => {
  const servers = [httpServer('older', 'http'), httpServer('older', 'sse'), httpServer('newer', 'http')];
  fleet = await startFleet({ replicas: 2 });
  const [http, sse, newerHttp] = (await Promise.all(servers)).map(({ url }) => ({
    url,
    headers: { authorization: 'Bearer good' },
  }));
  const shared = stdioServer('older', { isolation: 'shared', writes: 'parallel' });
  const rooted = stdioServer('older', { roots: 'client' });
  const mcpServers = {
    older: stdioServer('older', { roots: ['/srv/owned'] }),
    newer: stdioServer('newer'),
    http,
    sse,
    newerHttp,
    shared,
    rooted,
  };
  instance = await fleet.addInstance({ mcpServers, handoffSeconds: 3 });
  bob = await instance.person('Bob', 'editor');
});

/** Sends each request to the next replica, as a balancer with no stickiness does. */
function balanced(token: string): Transport {
  let requests = 0;
  return new StreamableHTTPClientTransport(new URL(instance.url), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
    fetch: (_, init) => fetch(instance.urlAt(requests++ % 2), init),
  });
}

async function answering(name: string, mode: Era, transport = balanced(instance.owner.token)) {
  const capabilities = { elicitation: {}, sampling: {}, roots: {} };
  const client = new Client({ name, version: '1' }, { capabilities, versionNegotiation: { mode } });
  const asked: string[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    asked.push(params.message);
    return { action: 'accept', content: { name } };
  });
  client.setRequestHandler('sampling/createMessage', ({ params }) => {
    const text = `Hello, ${JSON.stringify(params.messages).includes(name) ? name : 'stranger'}`;
    return { role: 'assistant', model: 'fixed', content: { type: 'text', text } };
  });
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: `file:///${name}` }] }));
  onCleanUp(() => client.close());
  await client.connect(transport);
  const call = (tool: string, args = {}) => client.callTool({ name: tool, arguments: args });
  return { client, asked, call };
}

describe.each(['legacy', 'auto'] as const)('a client that negotiates "%s"', (mode) => {
  test.each(['older', 'newer', 'http', 'sse', 'newerHttp'])(
    'answers the questions of the %s server, on any replica',
    async (source) => {
      const { call } = await answering('Ada', mode);

      expect(textOf(await call(`${source}_ask`))).toBe('Hello, Ada');
    },
  );

  test('answers them over stdio too', async () => {
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [BUILT_BINARY, 'stdio', '--dir', instance.dir],
    });
    const { call } = await answering('Local', mode, transport);

    expect([textOf(await call('older_ask')), textOf(await call('newer_ask'))]).toEqual([
      'Hello, Local',
      'Hello, Local',
    ]);
  });

  test("gives its roots only to a source whose config asks for the caller's", async () => {
    const { call } = await answering(mode, mode);

    expect(JSON.parse(textOf(await call('older_roots')) ?? '')).toEqual([{ uri: 'file:///srv/owned', name: 'owned' }]);
    expect(JSON.parse(textOf(await call('rooted_roots')) ?? '')).toEqual([{ uri: `file:///${mode}` }]);
  });

  test('reaches tools that need mirrored headers, or whose output is not an object', async () => {
    const { client, call } = await answering('Ada', mode);
    await client.listTools();

    expect(textOf(await call('newerHttp_routed', { region: 'Zürich ' }))).toBe('Zürich ');
    expect((await call('newer_numbers')).structuredContent).toEqual(mode === 'auto' ? [1] : { result: [1] });
  });
});

test('a question after hand-off shows in op_status, and is put to its own person only', async () => {
  const [legacy, modern] = await Promise.all([
    answering('Ada', 'legacy', balanced(bob.token)),
    answering('Ada', 'auto', balanced(bob.token)),
  ]);
  const ids = (
    await Promise.all([legacy.call('older_ask', { afterMs: 3500 }), modern.call('http_ask', { afterMs: 3500 })])
  ).map(handleOf);
  const [unable, manager] = [await connectV1(instance.url, bob.token), await answering('Manager', 'legacy')];

  for (const [index, { call }] of [legacy, modern].entries()) {
    const operationId = ids[index];
    await expect
      .poll(async () => JSON.stringify(await unable.callTool('op_status', { operationId })), { timeout: 20_000 })
      .toContain('Name?');
    expect(JSON.stringify(await manager.call('op_status', { operationId }))).not.toContain('Name?');
    const { structuredContent } = await call('op_status', { operationId, waitSeconds: 20 });
    expect(structuredContent).toMatchObject({ status: 'succeeded', result: { content: [{ text: 'Hello, Ada' }] } });
  }
  expect(manager.asked).toEqual([]);
});

test("another person's requestState is useless, and so is its holder's under a token that could not make the call", async () => {
  const _meta = { 'io.modelcontextprotocol/clientCapabilities': { elicitation: {} } };
  const send = (token: string, more = {}) =>
    new RawClient(instance.url, token, '2026-07-28').request('tools/call', { name: 'newerHttp_ask', _meta, ...more });
  const { requestState } = (await send(bob.token)).result as { requestState?: string };
  const answer = { requestState, inputResponses: { name: { action: 'accept', content: { name: 'Mallory' } } } };

  const attempts = [
    await send(instance.owner.token, answer),
    await send((await fleet.token(bob, { scope: 'read' })).token, answer),
  ];

  expect(requestState).toMatch(/^op_/);
  expect(attempts).toMatchObject([{ error: { code: -32_602 } }, { error: { code: -32_602 } }]);
});

test('a client that cannot answer fails its call at once', async () => {
  const client = await connectV1(instance.url, instance.owner.token);

  expect(await client.callTool('older_ask')).toMatchObject({ isError: true });
});

test('a shared server asks nobody while two people have calls in flight', async () => {
  const [ada, other] = [await answering('Ada', 'legacy'), await answering('Bob', 'legacy', balanced(bob.token))];
  await other.call('shared_ask', { afterMs: 600_000 });

  expect(await ada.call('shared_ask')).toMatchObject({ isError: true });
  expect([ada.asked, other.asked]).toEqual([[], []]);
});
