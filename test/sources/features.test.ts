import { beforeAll, describe, expect, test } from 'vitest';
import { connectV2In2025, connectV2In2026 } from '../harness/clients.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { connectStdio, handleOf, statusOf } from '../harness/operations.ts';
import { run } from '../harness/postern.ts';
import { outcomeOf, textOf } from '../harness/rpc.ts';
import { httpServer, stdioServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 20_000 };
let fleet: Fleet;
let instance: Instance;

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2 });
  const labelled = (LABEL: string) => stdioServer('older', { env: { LABEL } });
  const tools = {
    'a_b*': { policy: 'deny' },
    a_bearer: { policy: 'allow', role: 'manager' },
    a_touch: { readOnly: true },
    a_typo: { policy: 'deny' },
  };
  instance = await fleet.addInstance({ mcpServers: { a: labelled('A'), b: labelled('B') }, tools });
});

describe.each([
  { era: '2025', connect: connectV2In2025 },
  { era: '2026', connect: connectV2In2026 },
])('a client of the $era era', ({ era, connect }) => {
  test('reaches the resources, prompts and completions of two servers that use the same names', async () => {
    const { client } = await connect(instance.urlAt(1), instance.owner.token);
    const read = async (uri: string) => (await client.readResource({ uri })).contents;

    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      'note://one',
      'postern:b/note://one',
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate)).toEqual([
      'page://{id}',
      'postern:b/page://{id}',
    ]);
    expect([await read('page://7'), await read('postern:b/page://7')]).toEqual([
      [{ uri: 'page://7', text: 'A 7' }],
      [{ uri: 'postern:b/page://7', text: 'B 7' }],
    ]);
    expect((await client.callTool({ name: 'b_touch' })).content).toMatchObject([{ uri: 'postern:b/note://one' }]);
    const completed = await client.complete({
      ref: { type: 'ref/resource', uri: 'postern:b/page://{id}' },
      argument: { name: 'id', value: 'x' },
    });
    expect(completed.completion.values).toEqual(['x-B']);
    expect(JSON.stringify(await client.getPrompt({ name: 'b_greet', arguments: { who: 'you' } }))).toContain(
      'B greets you',
    );
    expect(client.getInstructions()).toMatch(/Be kind to A[^]*Be kind to B/);
  });

  test('hears of updates and new tools from its own server only, also after the agent restarts', async () => {
    const person = await instance.person(`Listener of ${era}`, 'editor');
    const listener = await connect(instance.urlAt(1), person.token);
    const other = await connect(instance.url, instance.owner.token);
    const heard: string[] = [];
    listener.client.setNotificationHandler(
      'notifications/resources/updated',
      ({ params }) => void heard.push(params.uri),
    );
    listener.client.setNotificationHandler('notifications/tools/list_changed', () => void heard.push('tools'));
    if (era === '2025') await listener.client.subscribeResource({ uri: 'note://one' });
    else await listener.client.listen({ toolsListChanged: true, resourceSubscriptions: ['note://one'] });
    const touchUntilHeard = () =>
      expect.poll(async () => (await listener.callTool('a_touch')) && heard, patiently).toContain('note://one');

    await touchUntilHeard();
    await listener.callTool('a_grow');

    await expect.poll(() => heard, patiently).toContain('tools');
    expect((await listener.listTools()).map(({ name }) => name)).toContain('a_grown');
    expect((await other.listTools()).map(({ name }) => name)).not.toContain('a_grown');
    await instance.agent.restart();
    heard.length = 0;
    await touchUntilHeard();
    await listener.close();
  });

  test('gets the log messages at its level', async () => {
    const { client } = await connect(instance.url, instance.owner.token);
    const logged: unknown[] = [];
    client.setNotificationHandler('notifications/message', ({ params }) => void logged.push(params.data));
    if (era === '2025') await client.setLoggingLevel('warning');

    await client.callTool({
      name: 'a_log',
      _meta: era === '2026' ? { 'io.modelcontextprotocol/logLevel': 'warning' } : {},
    });

    await expect.poll(() => logged).toEqual(['error']);
  });
});

test('stdio has resources and prompts too', async () => {
  const { client } = await connectStdio(instance.dir);

  expect((await client.readResource({ uri: 'note://one' })).contents).toMatchObject([{ text: 'A' }]);
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['a_greet', 'b_greet']);
});

test('resources, prompts and instructions follow sources and scopes as tools do', async () => {
  const viewer = await instance.person('Vi', 'viewer', { sources: ['b'] });
  const scoped = await instance.person('Ed', 'editor', { scope: 'read:b' });

  for (const { token } of [viewer, scoped]) {
    const { client } = await connectV2In2025(instance.url, token);
    expect((await client.listResources()).resources).toMatchObject([{ uri: 'postern:b/note://one' }]);
    expect((await client.listPrompts()).prompts).toMatchObject([{ name: 'b_greet' }]);
    expect(client.getInstructions()).toBe('Be kind to B.');
    await expect(client.readResource({ uri: 'note://one' })).rejects.toThrow('Refused');
    await expect(client.subscribeResource({ uri: 'note://one' })).rejects.toThrow('Refused');
    await expect(client.getPrompt({ name: 'a_greet', arguments: { who: 'me' } })).rejects.toThrow('Refused');
  }
});

test('the most specific pattern sets a tool, each caller sees what they may call, and a stray pattern is reported', async () => {
  const editor = await connectV2In2025(instance.url, (await instance.person('Eddy', 'editor')).token);
  const reader = await connectV2In2025(
    instance.url,
    (await instance.person('Rea', 'viewer', { sources: ['a'] })).token,
  );

  const names = (await editor.listTools()).map(({ name }) => name);
  expect(['a_babble', 'a_bearer', 'b_babble'].map((name) => names.includes(name))).toEqual([false, false, true]);
  expect([
    outcomeOf(await editor.callTool('a_babble'))?.code,
    outcomeOf(await editor.callTool('a_bearer'))?.code,
  ]).toEqual(['tool_denied', 'role_too_low']);
  expect((await reader.callTool('a_touch')).isError).toBeUndefined();
  expect(instance.agent.process.stderr()).toContain('a_typo');
  expect(instance.journal({ type: 'catalogue.changed' })[0]?.data).toMatchObject({
    source: 'a',
    added: expect.arrayContaining(['a_ask']),
  });
});

test('each person reaches a source with their own credential, and one without is told how to get it', async () => {
  const { url } = await httpServer('older', 'http');
  const headers = { Authorization: 'Bearer ${credential.wiki}' };
  const own = await fleet.addInstance({ mcpServers: { wiki: { url, headers }, locked: { url } } });
  const bob = await own.person('Bob', 'editor');
  const store = (email: string, stdin: string) =>
    run(['credential', 'set', 'wiki', '--for', email, '--dir', own.dir], { stdin });
  const [asOwner, asBob] = [await connectV2In2025(own.url, own.owner.token), await connectV2In2025(own.url, bob.token)];
  await store(own.owner.email, 'good-owner');

  expect(textOf(await asOwner.callTool('wiki_bearer'))).toBe('Bearer good-owner');
  expect((await asBob.listTools()).filter(({ name }) => name.startsWith('wiki'))).toMatchObject([
    { name: 'wiki_how_to_connect' },
  ]);
  expect(textOf(await asBob.callTool('wiki_bearer'))).toContain(`credential set wiki --for ${bob.personId}`);
  for (const secret of ['good-bob', 'good-again']) {
    await store(bob.email, secret);
    expect(textOf(await asBob.callTool('wiki_bearer'))).toBe(`Bearer ${secret}`);
  }
  expect(outcomeOf(await asBob.callTool('locked_bearer'))?.code).toBe('source_needs_sign_in');
});

test('an HTTP server that is down refuses calls, and one that has restarted is greeted afresh', async () => {
  const first = await httpServer('older', 'http');
  const own = await fleet.addInstance({
    mcpServers: { wiki: { url: first.url, headers: { authorization: 'Bearer good' } } },
  });
  const client = await connectV2In2025(own.url, own.owner.token);
  await first.kill('SIGKILL');

  expect(outcomeOf(await client.callTool('wiki_touch'))).toMatchObject({
    status: 'refused',
    code: 'source_unavailable',
  });
  await httpServer('older', 'http', { PORT: new URL(first.url).port });
  expect(textOf(await client.callTool('wiki_bearer'))).toBe('Bearer good');
});

test('a tool that runs only as a 2025 task is driven', async () => {
  const own = await fleet.addInstance({ mcpServers: { all: stdioServer('everything') }, handoffSeconds: 0.2 });
  const client = await connectV2In2025(own.url, own.owner.token);

  const id = handleOf(await client.callTool('all_simulate-research-query', { topic: 'gates' }));

  expect(textOf((await statusOf(client, id, 40)).result)).toContain('gates');
});
