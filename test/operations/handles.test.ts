import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { beforeAll, describe, expect, test } from 'vitest';
import { IDEMPOTENCY_META } from '../../contracts/results.ts';
import { clients, connectV1, type TestClient } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const tools = toolsServer({ writes: 'parallel' });
const narrow = toolsServer({ prefix: 'narrow_', writes: 'parallel' });
const FOREVER = 600_000;
let fleet: Fleet;
let instance: Instance;
let adaAccount: Account;
let ada: TestClient;
let bob: TestClient;
let manager: TestClient;

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2 });
  const mcpServers = { tools: tools.config, narrow: narrow.config };
  instance = await fleet.addInstance({ mcpServers, handoffSeconds: 0.3, limits: { runningOperations: 4 } });
  adaAccount = await instance.person('Ada', 'editor');
  ada = await connectV1(instance.url, adaAccount.token);
  bob = await connectV1(instance.url, (await instance.person('Bob', 'editor')).token);
  manager = await connectV1(instance.url, instance.owner.token);
});

const keyed = (key: string) => ({ _meta: { [IDEMPOTENCY_META]: key } });

async function dispatched(tool: string, text: string, server = tools): Promise<string> {
  const id = handleOf(await ada.callTool(tool, { ms: FOREVER, text }));
  await expect.poll(() => server.eventsOf(text), { timeout: 20_000 }).toEqual(['start']);
  return id;
}

describe.each(clients)('$name', ({ name, connect }) => {
  test('accepts the handle of a tool with an output schema, and gets the result from another replica', async () => {
    const client = await connect(instance.url, adaAccount.token);
    await client.listTools();

    const handle = await client.callTool('slow_write', { ms: 900, text: name });

    const operationId = handleOf(handle);
    expect(handle.isError).toBeUndefined();
    expect(JSON.parse(textOf(handle) ?? '')).toEqual({ status: 'running', operationId });
    const later = await connect(instance.urlAt(1), adaAccount.token);
    const status = await later.callTool('op_status', { operationId, waitSeconds: 30 });
    expect(status.structuredContent).toMatchObject({
      status: 'succeeded',
      result: { structuredContent: { text: name } },
    });
    expect(status.content.at(-1)).toEqual({ type: 'text', text: name });
    expect(tools.eventsOf(name)).toEqual(['start', 'end']);
  });
});

test('a long read becomes an operation too, and shows its progress', async () => {
  const id = await dispatched('slow_read', 'long read');

  await expect.poll(async () => (await statusOf(ada, id)).progress?.progress).toBeGreaterThan(1);
  expect((await ada.callTool('op_cancel', { operationId: id })).structuredContent).toMatchObject({
    status: 'cancelled',
  });
  await expect.poll(() => tools.eventsOf('long read')).toEqual(['start', 'cancelled']);
});

test('an operation is useless to another person, and a manager sees its status but never its result', async () => {
  const id = handleOf(await ada.callTool('slow_write', { ms: 600, text: 'private words' }));
  await statusOf(ada, id, 30);

  for (const tool of ['op_status', 'op_cancel']) {
    expect(outcomeOf(await bob.callTool(tool, { operationId: id }))?.code).toBe('operation_unknown');
  }
  expect(JSON.stringify(await bob.callTool('op_list'))).not.toContain(id);
  const seen = [await manager.callTool('op_status', { operationId: id }), await manager.callTool('op_list')];
  expect(seen[0]?.structuredContent).toMatchObject({ status: 'succeeded', actor: { name: 'Ada' } });
  expect(JSON.stringify(seen[1])).toContain(id);
  expect(JSON.stringify(seen)).not.toContain('private words');
});

test('its own caller gets no result, and cannot cancel, under a token that does not cover the source', async () => {
  const ended = handleOf(await ada.callTool('slow_write', { ms: 600, text: 'covered' }));
  await statusOf(ada, ended, 30);
  const running = await dispatched('slow_write', 'not for a read token');
  const elsewhere = await connectV1(instance.url, (await fleet.token(adaAccount, { scope: 'write:narrow' })).token);

  expect(await statusOf(elsewhere, ended)).not.toHaveProperty('result');
  expect(outcomeOf(await elsewhere.callTool('op_cancel', { operationId: running }))?.code).toBe('insufficient_scope');
  await ada.callTool('op_cancel', { operationId: running });
});

test('a dispatched write that a manager cancels is interrupted, until someone records what they found', async () => {
  const id = await dispatched('slow_write', 'cut short');

  await manager.callTool('op_cancel', { operationId: id });

  expect(await statusOf(ada, id, 30)).toMatchObject({
    status: 'interrupted',
    reason: expect.stringContaining('Owner cancelled'),
  });
  expect(tools.eventsOf('cut short')).toEqual(['start', 'cancelled']);
  expect((await instance.cli('op', 'resolve', id, '--status', 'failed', '--note', 'No trace of it')).code).toBe(0);
  expect(await statusOf(ada, id)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('No trace of it'),
  });
  expect((await instance.cli('op', 'resolve', id, '--status', 'succeeded')).stderr).toContain('Only an interrupted');
});

test('writes past the bound are queued, and one that is cancelled there never runs', async () => {
  const running = await Promise.all([1, 2, 3, 4].map((n) => dispatched('narrow_slow_write', `slot ${n}`, narrow)));
  const dropped = handleOf(await ada.callTool('narrow_append', { text: 'dropped' }));
  const kept = handleOf(await ada.callTool('narrow_append', { text: 'kept' }));

  expect((await instance.cli('op', 'list', '--status', 'queued')).json).toMatchObject([
    { operationId: kept },
    { operationId: dropped },
  ]);
  expect((await instance.cli('op', 'cancel', dropped)).json).toMatchObject([{ status: 'cancelled' }]);
  await Promise.all(running.map((operationId) => ada.callTool('op_cancel', { operationId })));

  expect((await statusOf(ada, kept, 30)).status).toBe('succeeded');
  expect([narrow.eventsOf('dropped'), narrow.eventsOf('kept')]).toEqual([[], ['append']]);
  expect((await instance.cli('op', 'show', kept)).json).toMatchObject([
    { arguments: { text: 'kept' }, result: { content: [{ text: 'kept' }] } },
  ]);
});

test('removing a person cancels what they have running', async () => {
  const cy = await instance.person('Cy', 'editor');
  const id = handleOf(
    await (await connectV1(instance.url, cy.token)).callTool('slow_write', { ms: FOREVER, text: 'removed' }),
  );
  await expect.poll(() => tools.eventsOf('removed'), { timeout: 20_000 }).toEqual(['start']);

  await instance.cli('people', 'remove', cy.email);

  expect((await statusOf(manager, id, 30)).status).toBe('interrupted');
  expect(tools.eventsOf('removed')).toEqual(['start', 'cancelled']);
});

describe('an idempotency key', () => {
  test('gives the first outcome, while it is running and after, by _meta or by header', async () => {
    const args = { ms: 1500, text: 'once' };
    const handles = await Promise.all([1, 2, 3].map(() => ada.callTool('slow_write', args, keyed('k1'))));
    const [id = ''] = handles.map(handleOf);
    await statusOf(ada, id, 30);

    const raw = new RawClient(instance.urlAt(1), adaAccount.token, '2026-07-28');
    const again = await raw.call('slow_write', { text: 'once', ms: 1500 }, { headers: { 'idempotency-key': 'k1' } });

    expect(handles.map(handleOf)).toEqual([id, id, id]);
    expect(again.result?.structuredContent).toEqual({ text: 'once' });
    expect(tools.eventsOf('once')).toEqual(['start', 'end']);
  });

  test("makes a repeat's own id stand for the first call, through a restart and a rebuild", async () => {
    const send = () => ada.callTool('slow_write', { ms: FOREVER, text: 'twice' }, keyed('k3'));
    const operationId = handleOf(await send());
    await expect.poll(() => tools.eventsOf('twice'), { timeout: 20_000 }).toEqual(['start']);
    await send();
    const repeat = instance.journal({ type: 'call.repeated' }).at(-1);
    const repeatId = String(repeat?.data.callId);

    expect(repeat).toMatchObject({ operationId, actor: { name: 'Ada' } });
    expect(await statusOf(ada, repeatId)).toMatchObject({ status: 'running', operationId });
    expect(outcomeOf(await bob.callTool('op_status', { operationId: repeatId }))?.code).toBe('operation_unknown');
    await ada.callTool('op_cancel', { operationId: repeatId });
    expect(await statusOf(ada, repeatId, 30)).toMatchObject({ status: 'interrupted', operationId });
    await instance.agent.stop();
    expect((await instance.cli('journal', 'rebuild')).code).toBe(0);
    await instance.agent.start();
    expect(await statusOf(ada, repeatId)).toMatchObject({ status: 'interrupted', operationId });
    expect(tools.eventsOf('twice')).toEqual(['start', 'cancelled']);
  });

  test('is refused with other arguments, and means nothing to another person', async () => {
    await ada.callTool('append', { text: 'first' }, keyed('k2'));

    expect(outcomeOf(await ada.callTool('append', { text: 'second' }, keyed('k2')))?.code).toBe('idempotency_conflict');
    await bob.callTool('append', { text: 'first' }, keyed('k2'));
    await expect.poll(() => tools.eventsOf('first'), { timeout: 20_000 }).toEqual(['append', 'append']);
    expect(tools.eventsOf('second')).toEqual([]);
  });
});

test('a client that declares the Tasks extension gets the same operation as a task, which is its own', async () => {
  const connect = async (token: string) => {
    const tasks = new TasksClientExtension();
    const client = new Client(
      { name: 'tasks', version: '1' },
      { extensions: [tasks], versionNegotiation: { mode: 'auto' } },
    );
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(instance.url), { requestInit }));
    return tasks;
  };
  const tasks = await connect(adaAccount.token);
  const start = async (name: string, ms: number) => {
    const started = await tasks.callTool({ name, arguments: { ms, text: `task ${name}` } });
    return started.kind === 'task' ? started.task.taskId : 'no task';
  };

  const [write, read] = await Promise.all([start('slow_write', 900), start('slow_read', FOREVER)]);
  await tasks.cancel(read);

  const completed = await tasks.waitFor(write, { pollIntervalMs: 50 });
  expect(completed).toMatchObject({ status: 'completed', result: { structuredContent: { text: 'task slow_write' } } });
  expect((await tasks.get(read)).status).toBe('cancelled');
  expect((await statusOf(ada, write)).status).toBe('succeeded');
  await expect((await connect(instance.owner.token)).get(write)).rejects.toThrow('Task not found');
});
