/* Two replicas on Redis and PostgreSQL. The agent's channel is on one, and clients call the other. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { clients, connectV1 } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { ERAS, RawClient, textOf } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';
import { filesystemServer, toolsServer } from '../harness/wrapped-servers.ts';

const [AGENT_SIDE, CLIENT_SIDE] = [0, 1];
const PATIENTLY = { timeout: 20_000 };
const LONG_MS = 60_000;

const files = filesystemServer();
const tools = toolsServer({ writes: 'parallel' });
/** Where Node lists the agent's sockets, on SIGUSR2. */
const reportFile = join(tempFolder(), 'report.json');
let fleet: Fleet;
let instance: Instance;
let ada: Account;
let url: string;

const reached = (text: string, ...events: string[]) =>
  vi.waitFor(() => expect(tools.eventsOf(text)).toEqual(events), PATIENTLY);

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2, store: 'postgres' });
  instance = await fleet.addInstance(
    { mcpServers: { files: files.config, tools: tools.config } },
    { replica: AGENT_SIDE, env: { NODE_OPTIONS: `--report-on-signal --report-filename="${reportFile}"` } },
  );
  ada = await instance.person('Ada', 'editor');
  url = instance.urlAt(CLIENT_SIDE);
});

describe.each(clients)('$name', ({ name, connect }) => {
  test('lists the tools and writes a file, which is journalled under its person', async () => {
    const client = await connect(url, ada.token);
    const path = join(files.folder, `${name}.txt`);

    expect((await client.listTools()).map((tool) => tool.name)).toContain('files_write_file');
    await client.callTool('files_write_file', { path, content: name });

    expect(readFileSync(path, 'utf8')).toBe(name);
    expect(instance.journal().slice(-2)).toMatchObject([
      { type: 'call.started', actor: { name: 'Ada' }, data: { tool: 'files_write_file' } },
      { type: 'call.finished', actor: { name: 'Ada' }, data: { tool: 'files_write_file', status: 'succeeded' } },
    ]);
  });

  test('sees progress in order, then the result', async () => {
    const client = await connect(url, ada.token);
    await client.listTools();
    const steps: number[] = [];

    const onprogress = ({ progress }: { progress: number }) => steps.push(progress);
    const result = await client.callTool('slow_write', { ms: 300, text: 'done' }, { onprogress });

    expect(result.structuredContent).toEqual({ text: 'done' });
    expect(steps[0]).toBe(1);
    expect(steps).toEqual(steps.toSorted((a, b) => a - b));
  });

  test('cancels a write, which the server hears, and whose effect the journal leaves open', async () => {
    const client = await connect(url, ada.token);
    const abort = new AbortController();
    const call = client.callTool('slow_write', { ms: LONG_MS, text: name }, { signal: abort.signal });
    await reached(name, 'start');

    abort.abort(new Error('Enough'));

    await expect(call).rejects.toThrow('Enough');
    await reached(name, 'start', 'cancelled');
    await expect
      .poll(() => instance.journal().at(-1), PATIENTLY)
      .toMatchObject({ type: 'call.finished', actor: { name: 'Ada' }, data: { status: 'interrupted' } });
  });
});

describe('in the 2025 era', () => {
  test('a cancel works from the replica that the call did not go through', async () => {
    const client = await new RawClient(url, ada.token).initialize();
    const call = client.call('slow_read', { ms: LONG_MS, text: 'elsewhere' }, { id: 7 });
    await reached('elsewhere', 'start');

    const cancel = await client.at(instance.urlAt(AGENT_SIDE)).notify('notifications/cancelled', { requestId: 7 });

    expect(cancel.status).toBe(202);
    await reached('elsewhere', 'start', 'cancelled');
    expect((await call).messages).toEqual([]);
  });

  test("a cancel that matches two calls, or another session's call, cancels nothing", async () => {
    const client = await new RawClient(url, ada.token).initialize();
    const otherSession = await new RawClient(url, ada.token).initialize();
    const calls = [
      client.call('slow_read', { ms: LONG_MS, text: 'twin' }, { id: 1 }),
      client.at(instance.urlAt(AGENT_SIDE)).call('slow_read', { ms: LONG_MS, text: 'twin' }, { id: 1 }),
      client.call('slow_read', { ms: LONG_MS, text: 'single' }, { id: 2 }),
    ];
    await Promise.all([reached('twin', 'start', 'start'), reached('single', 'start')]);

    await client.notify('notifications/cancelled', { requestId: 1 });
    await otherSession.notify('notifications/cancelled', { requestId: 2 });
    // This goes the same way as the cancels, so by its reply they have arrived.
    await client.call('pid');
    tools.finish('twin');
    tools.finish('single');

    expect((await Promise.all(calls)).map(({ result }) => textOf(result))).toEqual(['twin', 'twin', 'single']);
    expect(tools.eventsOf('twin')).toEqual(['start', 'start', 'end', 'end']);
  });

  test('a dropped connection is not a cancel', async () => {
    const client = await new RawClient(url, ada.token).initialize();
    const abort = new AbortController();
    const call = client.call('slow_write', { ms: LONG_MS, text: 'dropped' }, { signal: abort.signal });
    await reached('dropped', 'start');

    abort.abort();

    await expect(call).rejects.toThrow('aborted');
    await client.call('pid');
    tools.finish('dropped');
    await reached('dropped', 'start', 'end');
  });
});

test.each(ERAS)('on %s, overlapping calls that share one JSON-RPC id each get their own reply', async (era) => {
  const client = new RawClient(url, ada.token, era);
  if (era === '2025-11-25') await client.initialize();
  const texts = Array.from({ length: 20 }, (_, index) => `call ${index}`);

  const replies = await Promise.all(
    texts.map((text, index) => client.call('slow_read', { ms: 300 - index * 10, text }, { id: 1 })),
  );

  expect(replies.map(({ messages }) => messages)).toMatchObject(
    texts.map((text) => [{ id: 1, result: { content: [{ text }] } }]),
  );
});

test('an 8 MB argument and an 8 MB result arrive whole', async () => {
  const text = `é😀${randomBytes(4 * 1024 * 1024).toString('hex')}`;

  const { result } = await new RawClient(url, ada.token).call('echo', { text });

  // Compared apart, so that a failure does not print megabytes.
  expect({ length: textOf(result)?.length, same: textOf(result) === text }).toEqual({
    length: text.length,
    same: true,
  });
});

test('the agent listens on no TCP port', async () => {
  process.kill(instance.agent.process.pid, 'SIGUSR2');

  const sockets = await vi.waitFor(() => {
    const { libuv } = JSON.parse(readFileSync(reportFile, 'utf8')) as {
      libuv: { type: string; remoteEndpoint?: object | null }[];
    };
    return libuv.filter(({ type }) => type === 'tcp');
  }, PATIENTLY);

  expect(sockets).not.toEqual([]);
  expect(sockets.filter(({ remoteEndpoint }) => !remoteEndpoint)).toEqual([]);
});

test.each([
  { side: "client's", replica: CLIENT_SIDE },
  { side: "agent's", replica: AGENT_SIDE },
])('after the $side replica is killed and restarted, the same session works', async ({ side, replica }) => {
  const client = await connectV1(url, ada.token);
  expect(client.sessionId).toBeDefined();

  await fleet.replica(replica).restart();

  // The agent reconnects after a random wait, and until then a call is refused.
  await expect.poll(async () => textOf(await client.callTool('echo', { text: 'back' })), PATIENTLY).toBe('back');
  expect(textOf(await client.callTool('append', { text: side }))).toBe(side);
  expect(tools.eventsOf(side)).toEqual(['append']);
  expect(instance.journal().at(-1)).toMatchObject({ actor: { name: 'Ada' }, via: { client: 'postern-tests' } });
});
