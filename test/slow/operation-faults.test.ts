import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { beforeAll, expect, test } from 'vitest';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import type { LocalCall } from '../../contracts/local-calls.ts';
import { IDEMPOTENCY_META } from '../../contracts/results.ts';
import { LocalClient, socketPath } from '../../relay/local-socket.ts';
import { connectV1 } from '../harness/clients.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { connectStdio, handleOf, type Standing, statusOf } from '../harness/operations.ts';
import { run } from '../harness/postern.ts';
import { outputOf } from '../harness/process.ts';
import { outcomeOf, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const FOREVER = 600_000;
const patiently = { timeout: 20_000 };
let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ config: { limits: { agentWaitMs: 2000 } } });
});

async function setUp(config: object = {}) {
  const tools = toolsServer();
  const instance = await fleet.addInstance({ mcpServers: { tools: tools.config }, ...config });
  const started = (text: string) => expect.poll(() => tools.eventsOf(text), patiently).toContain('start');
  return { tools, instance, started, client: await connectV1(instance.url, instance.owner.token) };
}

test('when the gateway is killed before hand-off, the key finds the same operation, and so does op_list', async () => {
  const { tools, client, started } = await setUp();
  const call = () => client.callTool('slow_write', { ms: 3000, text: 'a' }, { _meta: { [IDEMPOTENCY_META]: 'key' } });
  const lost = call().catch(() => 'no answer');
  await started('a');

  await fleet.replica().restart();

  expect(await lost).toBe('no answer');
  await expect.poll(async () => textOf(await call()), patiently).toBe('a');
  const { operations } = (await client.callTool('op_list')).structuredContent as { operations: Standing[] };
  expect(operations).toMatchObject([{ tool: 'slow_write', status: 'succeeded' }]);
  expect(tools.eventsOf('a')).toEqual(['start', 'end']);
});

test('a replica that shuts down hands off at once, and the work goes on with the gateway away, for stdio to read', async () => {
  const { instance, client, started } = await setUp();
  const call = client.callTool('slow_write', { ms: 3000, text: 'b' });
  await started('b');

  await fleet.replica().stop();

  const local = await connectStdio(instance.dir);
  const standing = await statusOf(local, handleOf(await call), 30);
  await fleet.replica().start();
  expect(standing).toMatchObject({ status: 'succeeded', result: { structuredContent: { text: 'b' } } });
});

test('when the link drops under a write the answer is unknown, and op_status later tells the truth', async () => {
  const { tools, instance, client, started } = await setUp();
  const arrived = client.callTool('slow_write', { ms: FOREVER, text: 'arrived' });
  await started('arrived');
  process.kill(instance.agent.process.pid, 'SIGSTOP');
  const stuck = client.callTool('append', { text: 'stuck' });
  // Answered by the gateway alone, by which time it has sent the write.
  await client.listTools();
  await instance.agent.kill();

  const doubts = [outcomeOf(await arrived), outcomeOf(await stuck)];
  await instance.agent.start();

  expect(doubts).toMatchObject([{ status: 'unknown' }, { status: 'unknown' }]);
  const statuses = await Promise.all(doubts.map((doubt) => statusOf(client, doubt?.operationId ?? '', 5)));
  expect(statuses).toMatchObject([{ status: 'interrupted' }, { status: 'not_started' }]);
  expect([tools.eventsOf('arrived'), tools.eventsOf('stuck')]).toEqual([['start'], []]);
});

test('a call that was said not to have started can never run, and one from before the history is unknown', async () => {
  const { tools, instance, client } = await setUp();
  const accountId = instance.owner.directorId;
  const mark = holderMark(instance.id, accountId);
  const [late, ancient] = [mintCallId(mark), mintCallId(mark, Date.now() - 2 * DEFAULT_LIMITS.writeRetentionMs)];
  expect([(await statusOf(client, late)).status, (await statusOf(client, ancient)).status]).toEqual([
    'not_started',
    'unknown',
  ]);
  await instance.agent.restart();

  const socket = new LocalClient({
    path: socketPath(instance.dir),
    limits: DEFAULT_LIMITS,
    log: pino({ enabled: false }),
  });
  const request = { method: 'tools/call', params: { name: 'append', arguments: { text: 'late' } }, client: {} };
  const call: LocalCall = { request, pinned: { accountId, roleCap: 'manager' }, client: '' };
  const replies = await Promise.all([late, ancient].map((id) => socket.call(id, call, { waitMs: 5000 })));
  socket.close();

  expect(replies).toMatchObject([{ body: { status: 'refused' } }, { body: { status: 'unknown' } }]);
  expect(tools.eventsOf('late')).toEqual([]);
});

test('after kill -9 a queued write runs once, unless it was cancelled while the agent was away', async () => {
  const { tools, instance, client, started } = await setUp({ handoffSeconds: 0.1, limits: { runningOperations: 1 } });
  await client.callTool('slow_write', { ms: FOREVER, text: 'blocker' });
  await started('blocker');
  const kept = handleOf(await client.callTool('append', { text: 'kept' }));
  const dropped = handleOf(await client.callTool('append', { text: 'dropped' }));

  await instance.agent.kill();
  await instance.cli('op', 'cancel', dropped);
  await instance.agent.start();

  expect([await statusOf(client, kept, 30), await statusOf(client, dropped, 30)]).toMatchObject([
    { status: 'succeeded' },
    { status: 'cancelled' },
  ]);
  expect(['blocker', 'kept', 'dropped'].map(tools.eventsOf)).toEqual([['start'], ['append'], []]);
});

test('SIGTERM lets a running write end and answer first', async () => {
  const { instance, client, started } = await setUp();
  const call = client.callTool('slow_write', { ms: 1000, text: 'drained' });
  await started('drained');

  expect((await instance.agent.stop()).code).toBe(0);

  expect(textOf(await call)).toBe('drained');
});

test('SIGTERM begins no queued write: it runs after the next start', async () => {
  const { tools, instance, client, started } = await setUp({ handoffSeconds: 0, limits: { runningOperations: 1 } });
  const first = handleOf(await client.callTool('slow_write', { ms: 2000, text: 'first' }));
  const queued = handleOf(await client.callTool('append', { text: 'queued' }));
  await started('first');

  await instance.agent.stop();
  const beforeRestart = tools.eventsOf('queued');
  await instance.agent.start();

  expect(beforeRestart).toEqual([]);
  expect([await statusOf(client, first), await statusOf(client, queued, 30)]).toMatchObject([
    { status: 'succeeded' },
    { status: 'succeeded' },
  ]);
  expect(tools.eventsOf('queued')).toEqual(['append']);
});

test('a queued write never runs once the owner has denied its tool', async () => {
  const { tools, instance, client } = await setUp({ handoffSeconds: 0, limits: { runningOperations: 1 } });
  await client.callTool('slow_write', { ms: FOREVER, text: 'blocker' });
  const queued = handleOf(await client.callTool('append', { text: 'denied' }));

  instance.configure({ mcpServers: { tools: tools.config }, tools: { append: { policy: 'deny' } } });

  expect((await statusOf(client, queued, 20)).status).toBe('cancelled');
  expect(tools.eventsOf('denied')).toEqual([]);
});

test('a disk with room for the intent but not for the change refuses the write', async () => {
  const { instance, client } = await setUp({ records: true });
  await client.callTool('domain_create', { domain: 'notes' });
  const room = statSync(join(instance.dir, 'instance.db-wal')).size + 400_000;
  await outputOf('prlimit', ['--pid', String(instance.agent.process.pid), `--fsize=${room}:`]);

  const put = await client.callTool('record_put', { domain: 'notes', key: 'big', value: 'x'.repeat(200_000) });

  expect(outcomeOf(put)).toMatchObject({ status: 'refused', code: 'journal_unavailable' });
  expect(instance.journal({ type: 'call.finished' }).at(-1)?.data).toMatchObject({
    tool: 'record_put',
    status: 'not_started',
  });
});

test('a time limit in the config cancels a call', async () => {
  const { client } = await setUp({ timeoutSeconds: 0.2 });

  expect(textOf(await client.callTool('slow_read', { ms: FOREVER }))).toContain('timeoutSeconds');
});

test('a disk that takes no more refuses writes, serves reads, and recovers with every outcome', async () => {
  const { tools, instance, client, started } = await setUp();
  const limitFiles = (bytes: number | string) =>
    outputOf('prlimit', ['--pid', String(instance.agent.process.pid), `--fsize=${bytes}:`]);
  const inFlight = client.callTool('slow_write', { ms: 1500, text: 'in flight' });
  await started('in flight');

  await limitFiles(statSync(join(instance.dir, 'instance.db-wal')).size);

  expect(outcomeOf(await client.callTool('append', { text: 'refused' }))).toMatchObject({
    status: 'refused',
    code: 'journal_unavailable',
  });
  expect(textOf(await client.callTool('echo', { text: 'read' }))).toBe('read');
  const doubt = outcomeOf(await inFlight);
  expect(doubt).toMatchObject({ status: 'unknown', code: 'outcome_unrecorded' });

  await limitFiles('unlimited');

  await expect.poll(async () => (await statusOf(client, doubt?.operationId ?? '')).status, patiently).toBe('succeeded');
  expect(textOf(await client.callTool('append', { text: 'after' }))).toBe('after');
  expect(tools.eventsOf('refused')).toEqual([]);
  expect((await instance.cli('journal', 'verify')).code).toBe(0);
});

test('stdio keeps the role it started with, is journalled as stdio, and outlives a restart of the agent', async () => {
  const { instance } = await setUp();
  const ada = await instance.person('Ada', 'editor', { sources: ['tools'] });
  const [editor, viewer] = await Promise.all([
    connectStdio(instance.dir, '--as', ada.email),
    connectStdio(instance.dir, '--as', ada.email, '--role', 'viewer'),
  ]);
  const raised = await run(['stdio', '--dir', instance.dir, '--as', ada.email, '--role', 'manager']);

  await instance.cli('people', 'set-role', ada.email, 'manager');
  await instance.agent.kill();
  const listedWhileAway = (await viewer.client.listTools()).tools.map(({ name }) => name);
  await instance.agent.start();

  expect(raised).toMatchObject({ code: 1, stderr: expect.stringContaining('can only lower') });
  expect([listedWhileAway.includes('echo'), listedWhileAway.includes('append')]).toEqual([true, false]);
  expect(outcomeOf(await viewer.callTool('append', { text: 'no' }))?.code).toBe('role_too_low');
  expect(textOf(await editor.callTool('append', { text: 'yes' }))).toBe('yes');
  expect(instance.journal({ type: 'call.finished' })).toMatchObject([
    { actor: { name: 'Ada', role: 'editor' }, via: { kind: 'stdio', client: 'local-client' } },
  ]);
  expect(statSync(socketPath(instance.dir)).mode & 0o777).toBe(0o600);
});
