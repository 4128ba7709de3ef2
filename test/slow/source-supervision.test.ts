import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { handleOf } from '../harness/operations.ts';
import { outputOf } from '../harness/process.ts';
import { outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';
import { stdioServer, toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 30_000 };
const MB = 1_000_000;
let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});

async function processesWith(text: string): Promise<number> {
  return (await outputOf('ps', ['-A', '-ww', '-o', 'args'])).split('\n').filter((line) => line.includes(text)).length;
}

test('five people making 100 concurrent writes to the memory server lose none', async () => {
  const file = join(tempFolder(), 'memory.jsonl');
  const instance = await fleet.addInstance({
    mcpServers: { memory: stdioServer('memory', { env: { MEMORY_FILE_PATH: file } }) },
  });
  const people = [instance.owner];
  for (const name of ['A', 'B', 'C', 'D']) people.push(await instance.person(name, 'editor'));

  const writes = Array.from({ length: 100 }, (_, n) =>
    new RawClient(instance.url, people[n % 5]?.token).call('memory_create_entities', {
      entities: [{ name: `e${n}`, entityType: 't', observations: [] }],
    }),
  );
  await Promise.all(writes);

  await expect.poll(() => instance.journal({ type: 'call.finished' }).length, patiently).toBe(100);
  expect(readFileSync(file, 'utf8').trim().split('\n')).toHaveLength(100);
});

test('one child serves 200 abandoned sessions, fails only its own call when killed, and survives a result over the limit', async () => {
  const tools = toolsServer();
  const instance = await fleet.addInstance({ mcpServers: { tools: tools.config } });
  const client = new RawClient(instance.url, instance.owner.token);
  const pid = async (caller = client) => textOf((await caller.call('pid')).result);

  const pids = await Promise.all(
    Array.from({ length: 200 }, async () => pid(await client.at(instance.url).initialize())),
  );
  expect([new Set(pids).size, await processesWith(tools.config.args[1] ?? '')]).toEqual([1, 1]);

  const [arrives, tooLarge, small] = await Promise.all(
    [30 * MB, 40 * MB, 5].map((bytes) => client.call('big', { bytes })),
  );
  expect([textOf(arrives?.result)?.length, textOf(small?.result), await pid()]).toEqual([30 * MB, 'xxxxx', pids[0]]);
  expect(textOf(tooLarge?.result)).toContain('resultBytes');

  const bob = new RawClient(instance.url, (await instance.person('Bob', 'editor')).token);
  const [doomed, spared] = [
    client.call('slow_read', { ms: 600_000, text: 'doomed' }),
    bob.call('slow_read', { ms: 600_000, text: 'spared' }),
  ];
  await expect
    .poll(() => [tools.eventsOf('doomed'), tools.eventsOf('spared')], patiently)
    .toEqual([['start'], ['start']]);
  process.kill(Number(pids[0]), 'SIGKILL');
  expect((await doomed).result?.isError).toBe(true);
  tools.finish('spared');
  expect(textOf((await spared).result)).toBe('spared');
  expect(await pid()).toMatch(new RegExp(`^(?!${pids[0]}$)\\d+$`));
});

test('junk on stdout is passed over, and a hung server is started afresh once its call is given up', async () => {
  const instance = await fleet.addInstance({ mcpServers: { s: stdioServer('older') }, handoffSeconds: 1 });
  const client = await connectV1(instance.url, instance.owner.token);
  expect(textOf(await client.callTool('s_babble'))).toBe('still here');

  await client.callTool('op_cancel', { operationId: handleOf(await client.callTool('s_spin')) });

  await expect.poll(async () => textOf(await client.callTool('s_log')), patiently).toBe('logged');
});

test('a server that fails to start stays listed, tells only the owner why, and comes back by itself', async () => {
  const broken = join(tempFolder(), 'broken');
  const { command, args } = stdioServer('older');
  const script = 'if [ -e "$0" ]; then echo "the database is locked" >&2; exit 3; fi; exec "$@"';
  const flaky = (marker: string) => ({ command: 'sh', args: ['-c', script, marker, command, ...args] });
  const neverRan = join(tempFolder(), 'broken');
  writeFileSync(neverRan, '');
  const instance = await fleet.addInstance({
    mcpServers: { known: flaky(broken), late: flaky(neverRan), missing: { command: 'no-such-program' } },
  });
  writeFileSync(broken, '');
  await instance.agent.restart();
  const client = await connectV1(instance.url, instance.owner.token);
  const names = async () => (await client.listTools()).map(({ name }) => name);

  const refused = await client.callTool('known_touch');

  expect(await names()).toContain('known_touch');
  expect(outcomeOf(refused)).toMatchObject({ status: 'refused', code: 'source_unavailable' });
  expect(JSON.stringify(refused)).not.toContain('locked');
  expect(instance.agent.process.stderr()).toMatch(/the database is locked/);
  expect(instance.agent.process.stderr()).toMatch(/no-such-program.{1,3} was not found/);
  for (const marker of [broken, neverRan]) rmSync(marker);
  await expect.poll(async () => textOf(await client.callTool('known_log')), patiently).toBe('logged');
  await expect.poll(names, patiently).toContain('late_log');
});

test('children are bounded, idle ones stop, and a tree under sh -c ends with a killed agent', async () => {
  const tools = toolsServer();
  const [script, log = ''] = tools.config.args;
  const lingering = `"$0" -e "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)" "$2" & "$0" "$1" "$2"`;
  const tree = { command: 'sh', args: ['-c', lingering, process.execPath, script, log], prefix: '' };
  const idle = toolsServer({ prefix: 'idle_', idleSeconds: 0.1 });
  const instance = await fleet.addInstance({ mcpServers: { tree, idle: idle.config }, limits: { children: 2 } });
  await expect.poll(() => processesWith(idle.config.args[1] ?? ''), patiently).toBe(0);

  for (const name of ['A', 'B'])
    await new RawClient(instance.url, (await instance.person(name, 'editor')).token).call('pid');

  await expect.poll(() => processesWith(log), patiently).toBe(2 * 3);
  await instance.agent.kill();
  await expect.poll(() => processesWith(log), patiently).toBe(0);
});
