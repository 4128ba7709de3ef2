import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { beforeAll, expect, test, vi } from 'vitest';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { tempFolder } from '../harness/postern.ts';

const SEED = 9;
const ROUNDS = 3;
const PATIENCE = { timeout: 30_000 };
/** The fixture has one point between each two commits of a walk, and one before its outcome. */
const POINTS = Array.from({ length: 4 * ROUNDS + 1 }, (_, point) => point);
const isInsideSend = (point: number): boolean => point % 4 === 2;

/** Each walk is killed at its own point, and again at a later one that the seed picks. */
const walks = POINTS.map((first) => {
  const later = POINTS.filter((point) => point >= first && !isInsideSend(point));
  const second = fc.sample(fc.constantFrom(...later), { seed: SEED + first, numRuns: 1 });
  return { name: `walk-${first}`, first, stops: [first, ...second] };
});
const resumable = walks.filter(({ first }) => !isInsideSend(first));
const changes = [
  {
    name: 'renamed',
    lives: [
      ['a', 'b'],
      ['a', 'c', 'd'],
    ],
    says: /step 2 was "b" and is now "c"/,
  },
  { name: 'shortened', lives: [['a', 'b'], ['a']], says: /now ends before those it had committed/ },
];

/** These stand still before their first commit, so no life gets them further. */
const stuck = { name: 'stuck' };
const demoted = { name: 'demoted' };
const STUCK = { stops: [0, 0, 0], rounds: 1 };

const traces = tempFolder();
const ids = new Map<string, string>();
let instance: Instance;
let client: TestClient;

const traceOf = (name: string): string[] =>
  existsSync(join(traces, name)) ? readFileSync(join(traces, name), 'utf8').trim().split('\n') : [];
const sentBy = (name: string): string[] =>
  traceOf(name).flatMap((line) => (line.startsWith('sent ') ? [line.slice('sent '.length)] : []));
const entriesOf = (name: string, type?: string) =>
  instance.journal({ type }).filter(({ operationId }) => operationId === ids.get(name));
const endOf = (name: string) => statusOf(client, ids.get(name) ?? '', 30);

async function killWhenStill(
  life: number,
  operations: { name: string }[],
  meanwhile?: () => Promise<unknown>,
): Promise<void> {
  const moving = () => operations.filter(({ name }) => !traceOf(name).includes(`still in life ${life}`));
  await vi.waitFor(() => expect(moving()).toEqual([]), PATIENCE);
  await instance.agent.kill();
  await meanwhile?.();
  writeFileSync(join(traces, 'life'), String(life + 1));
  await instance.agent.start();
}

beforeAll(async () => {
  writeFileSync(join(traces, 'life'), '0');
  const modules = { m: fileURLToPath(new URL('../fixtures/resuming-module.mjs', import.meta.url)) };
  instance = await (
    await startFleet()
  ).addInstance({ modules, handoffSeconds: 0, limits: { recoveries: 2 } }, { env: { TRACES: traces } });
  client = await connectV1(instance.url, (await instance.person('Ada', 'editor')).token);
  for (const { name, stops } of walks) {
    ids.set(name, handleOf(await client.callTool('m_walk', { name, stops, rounds: ROUNDS })));
  }
  for (const { name, lives } of changes) ids.set(name, handleOf(await client.callTool('m_changing', { name, lives })));
  ids.set(stuck.name, handleOf(await client.callTool('m_walk', { ...stuck, ...STUCK })));
  const bob = await instance.person('Bob', 'editor');
  const bobs = await connectV1(instance.url, bob.token);
  ids.set(demoted.name, handleOf(await bobs.callTool('m_walk', { ...demoted, ...STUCK })));
  await killWhenStill(0, [...walks, ...changes, stuck, demoted], () =>
    instance.cli('people', 'set-role', bob.email, 'viewer'),
  );
  for (const { name } of changes) await endOf(name);
  await killWhenStill(1, [...resumable, stuck]);
});

test.each(resumable)('killed at points $stops, every step and action happens once', async ({ name }) => {
  const { status, result } = await endOf(name);
  const sent = sentBy(name);

  expect(status).toBe('succeeded');
  expect(sent).toHaveLength(ROUNDS);
  expect(result?.structuredContent).toEqual({
    seen: sent.map((id) => ({ code: 'E_NO', id, at: 'string', revision: 1 })),
  });
  expect(entriesOf(name, 'record').map(({ data }) => data.value)).toEqual(sent.map((id) => ({ id })));
  expect(entriesOf(name, 'usage').map(({ data }) => data.requestId)).toEqual(sent);
  expect(entriesOf(name, 'step').filter(({ data }) => data.status === 'failed')).toHaveLength(ROUNDS);
  expect(entriesOf(name, 'call.resumed')).toHaveLength(2);
  expect(new Set(entriesOf(name).map(({ actor }) => actor?.name))).toEqual(new Set(['Ada']));
});

test.each(walks.filter(({ first }) => isInsideSend(first)))(
  'killed at point $first, inside a step that is not repeatable, it is interrupted and never run again',
  async ({ name, first }) => {
    const round = Math.floor(first / 4);

    expect(await endOf(name)).toMatchObject({
      status: 'interrupted',
      reason: expect.stringContaining(`Step "send ${round}" began, and its outcome is unknown.`),
    });
    expect(sentBy(name)).toHaveLength(round + 1);
    expect(entriesOf(name, 'record')).toHaveLength(round);
  },
);

test.each(changes)('a $name sequence is interrupted, though the module catches the error', async ({ name, says }) => {
  const { status, reason } = await endOf(name);

  expect(status).toBe('interrupted');
  expect(reason).toMatch(says);
  expect(reason).toContain('Steps committed: "a", "b".');
  expect(traceOf(name)).toEqual(['a', 'b', 'still in life 0']);
});

test('an operation whose caller lost the role while the agent was away is not resumed', () => {
  expect(entriesOf(demoted.name, 'call').map(({ type }) => type)).toEqual(['call.started', 'call.finished']);
  expect(entriesOf(demoted.name, 'call.finished')).toMatchObject([
    { actor: { name: 'Bob' }, data: { status: 'interrupted', reason: expect.stringMatching(/not resumed.*editor/) } },
  ]);
  expect(traceOf(demoted.name)).toEqual(['still in life 0']);
});

test('an operation that gets no further is resumed only as often as the limit allows', async () => {
  for (const { name } of resumable) await endOf(name);

  await killWhenStill(2, [stuck]);

  expect(await endOf(stuck.name)).toMatchObject({
    status: 'interrupted',
    reason: expect.stringContaining('resumed 2 times without getting further'),
  });
  expect(traceOf(stuck.name)).toEqual([0, 1, 2].map((life) => `still in life ${life}`));
});
