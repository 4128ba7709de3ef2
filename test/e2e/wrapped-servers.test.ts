import { beforeAll, expect, test } from 'vitest';
import { clients } from '../harness/clients.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const RESULT_BYTES = 100_000;

const tools = toolsServer({ env: { GIVEN: 'by the config' } });
const shared = toolsServer({ prefix: 'shared_', isolation: 'shared' });
let instance: Instance;
let ada: RawClient;
let bo: RawClient;

const answer = async (client: RawClient, tool: string, args?: object) => textOf((await client.call(tool, args)).result);

beforeAll(async () => {
  const fleet = await startFleet();
  instance = await fleet.addInstance(
    { mcpServers: { tools: tools.config, shared: shared.config }, limits: { resultBytes: RESULT_BYTES } },
    { env: { AGENT_ONLY: 'for the agent alone' } },
  );
  ada = new RawClient(instance.url, (await instance.person('Ada', 'editor')).token);
  bo = new RawClient(instance.url, (await instance.person('Bo', 'editor')).token);
});

test('each person has one child of their own, unless the source is shared', async () => {
  const [adas, adasAgain, bos] = await Promise.all([ada, ada, bo].map((client) => answer(client, 'pid')));

  expect(adas).toMatch(/^\d+$/);
  expect(adasAgain).toBe(adas);
  expect(bos).not.toBe(adas);
  expect(await answer(ada, 'shared_pid')).toBe(await answer(bo, 'shared_pid'));
});

test("writes take turns across people's children", async () => {
  const writers = [ada, bo, ada, bo, ada, bo];
  await Promise.all([answer(ada, 'pid'), answer(bo, 'pid')]);

  await Promise.all(writers.map((client) => client.call('slow_write', { ms: 50, text: 'turn' })));

  expect(tools.eventsOf('turn')).toEqual(writers.flatMap(() => ['start', 'end']));
});

test('a long write holds up no read, and the next write only for a turn', async () => {
  const abort = new AbortController();
  const modern = new RawClient(instance.url, ada.token, '2026-07-28');
  const long = modern.call('slow_write', { ms: 60_000, text: 'long' }, { signal: abort.signal });
  await expect.poll(() => tools.eventsOf('long'), { timeout: 20_000 }).toEqual(['start']);

  expect(await answer(bo, 'echo', { text: 'read' })).toBe('read');
  expect(await answer(bo, 'append', { text: 'next' })).toBe('next');

  expect(tools.eventsOf('long')).toEqual(['start']);
  abort.abort();
  await expect(long).rejects.toThrow('aborted');
});

test("a child gets its own env and a PATH, and nothing else of the agent's", async () => {
  const env = JSON.parse((await answer(ada, 'env')) ?? '') as NodeJS.ProcessEnv;

  expect(env).toMatchObject({ GIVEN: 'by the config', PATH: process.env.PATH });
  expect(Object.keys(env).filter((name) => /^(AGENT_ONLY|POSTERN_|VITEST)/.test(name))).toEqual([]);
});

test('a result over the limit fails that call, naming the limit, and the child lives on', async () => {
  const child = await answer(ada, 'pid');

  const { result } = await ada.call('big', { bytes: RESULT_BYTES * 2 });

  expect(result?.isError).toBe(true);
  expect(textOf(result)).toContain('resultBytes');
  expect(await answer(ada, 'pid')).toBe(child);
});

test.each(clients)(
  'to $name, a write with a malformed result does not look like bad arguments',
  async ({ connect }) => {
    const client = await connect(instance.url, instance.owner.token);

    expect(textOf(await client.callTool('malformed'))).toContain('hologram');
  },
);

test('a write that crashes its server is unknown and not repeated, and the next call gets a new child', async () => {
  const [adas, bos] = [await answer(ada, 'pid'), await answer(bo, 'pid')];

  const { result } = await ada.call('crash');

  expect(outcomeOf(result)).toMatchObject({ status: 'unknown', code: 'interrupted' });
  expect(instance.journal({ tool: 'crash' }).at(-1)).toMatchObject({ data: { status: 'interrupted' } });
  await expect.poll(() => answer(ada, 'pid'), { timeout: 20_000 }).toMatch(/^\d+$/);
  expect(await answer(ada, 'pid')).not.toBe(adas);
  expect(await answer(bo, 'pid')).toBe(bos);
  expect(tools.effects().filter(({ event }) => event === 'crash')).toHaveLength(1);
});
