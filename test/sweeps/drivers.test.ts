/* Both drivers, on a real store and a real Redis, with a diagnosis that the test holds up. */
import { pino } from 'pino';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { openGatewayStore } from '../../gateway/store/store.ts';
import type { SweepDriver } from '../../gateway/sweeps/driver.ts';
import { ForegroundDriver } from '../../gateway/sweeps/foreground.ts';
import { QueueDriver } from '../../gateway/sweeps/queue.ts';
import { statusOf } from '../../gateway/sweeps/status.ts';
import { type StepParts, Steps, STEPS_AT_ONCE } from '../../gateway/sweeps/steps.ts';
import { type RedisServer, startRedis } from '../harness/redis.ts';
import { tempFolder } from '../harness/scratch.ts';

const AGENT = { boot: 'boot', folder: 'folder', soleSince: 0 };
const HOUR_MS = 3_600_000;
const PATIENTLY = { timeout: 30_000 };
const log = pino({ level: 'silent' });

async function beginSweep(instances: number, { ttlMs = HOUR_MS, deadline = Date.now() + HOUR_MS } = {}) {
  const store = await openGatewayStore({ dir: tempFolder() });
  onTestFinished(() => store.close());
  const { id: directorId } = await store.directors.add({ email: 'ada@example.com', name: 'Ada', role: 'admin' });
  const { token } = await store.tokens.create({ directorId, instanceId: null, scopes: ['diagnose'], ttlMs });
  for (let index = 0; index < instances; index++) {
    await store.instances.add({ name: `lab-${index}`, ownerId: directorId, joinLinkMs: DEFAULT_LIMITS.joinLinkMs });
  }
  const sweep = await store.sweeps.begin({ directorId, tokenId: token.id, reason: 'Checking', deadline });
  return { store, sweep, directorId, tokenId: token.id, now: () => store.sweeps.byId(sweep.id) };
}

type Begun = Awaited<ReturnType<typeof beginSweep>>;

let redis: RedisServer;
beforeAll(async () => {
  redis = await startRedis();
});

test.each<{ name: string; start: (parts: StepParts) => SweepDriver }>([
  { name: 'in the foreground', start: (parts) => new ForegroundDriver(parts) },
  { name: 'on the queue', start: (parts) => new QueueDriver(parts, { url: redis.url, prefix: 'test' }) },
])('$name, steps run once each and a bounded number at a time', async ({ start }) => {
  const { store, sweep, now } = await beginSweep(3 * STEPS_AT_ONCE);
  const asked: string[] = [];
  let release = (): void => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const diagnose: StepParts['diagnose'] = (name) => (asked.push(name), held.then(() => ({ outcome: 'diagnosed' })));
  const driver = start({ store, diagnose, log });
  onTestFinished(() => driver.close());

  while (asked.length < STEPS_AT_ONCE) await driver.follow(sweep);
  await driver.follow(sweep);
  expect(asked).toHaveLength(STEPS_AT_ONCE);
  release();

  await expect.poll(() => driver.follow(sweep).then(now), PATIENTLY).toMatchObject({ state: 'completed' });
  expect([asked.length, new Set(asked).size]).toEqual([3 * STEPS_AT_ONCE, 3 * STEPS_AT_ONCE]);
});

test.each([
  { lands: 'before', state: 'completed', counts: { pending: 0, diagnosed: 1 } },
  { lands: 'after', state: 'running', counts: { pending: 1, diagnosed: 0 } },
])('state and counts agree when the last step lands just $lands a review', async ({ lands, ...expected }) => {
  const { store, sweep } = await beginSweep(1);
  const parts: StepParts = { store, diagnose: async () => ({ outcome: 'diagnosed' }), log };
  const sweeps = new ForegroundDriver(parts);
  const review = sweeps.review.bind(sweeps);
  vi.spyOn(sweeps, 'review').mockImplementation(async () => {
    const runs = lands === 'after' && (await review(sweep));
    for (const step of await store.sweeps.due(sweep.id, 1)) await new Steps(parts).run(step);
    return runs || review(sweep);
  });

  expect(await statusOf(sweep, { store, sweeps })).toMatchObject(expected);
});

describe('a step that is already queued', () => {
  async function runDue({ store, sweep }: Begun, outcome: 'diagnosed' | 'offline' = 'diagnosed'): Promise<number> {
    let asked = 0;
    const steps = new Steps({ store, diagnose: async () => (asked++, { outcome }), log });
    for (const step of await store.sweeps.due(sweep.id, 10)) await steps.run(step);
    return asked;
  }

  test.each<[string, string, (begun: Begun) => Promise<unknown>]>([
    ['demoted', 'platform_role_too_low', ({ store, directorId }) => store.directors.setRole(directorId, 'director')],
    ['signed out', 'token_revoked', ({ store, directorId }) => store.directors.signOut(directorId)],
    ['disabled', 'account_disabled', ({ store, directorId }) => store.directors.disable(directorId)],
    ['without the token', 'token_revoked', ({ store, tokenId }) => store.tokens.revoke(tokenId)],
  ])('asks nothing once its admin is %s', async (_, stoppedBy, change) => {
    const begun = await beginSweep(2);
    await change(begun);

    expect(await runDue(begun)).toBe(0);
    expect(await begun.now()).toMatchObject({ state: 'stopped', stoppedBy });
  });

  test.each([
    { after: "its token's expiry", options: { ttlMs: -1 }, ending: { state: 'stopped', stoppedBy: 'token_expired' } },
    { after: 'the deadline', options: { deadline: 1 }, ending: { state: 'expired' } },
  ])('asks nothing after $after', async ({ options, ending }) => {
    const begun = await beginSweep(2, options);

    expect(await runDue(begun)).toBe(0);
    expect(await begun.now()).toMatchObject(ending);
  });

  test('asks nothing after a cancel', async () => {
    const begun = await beginSweep(2);
    await begun.store.sweeps.end(begun.sweep.id, 'cancelled');

    expect(await runDue(begun)).toBe(0);
  });

  test('is tried again only when its instance has been seen, and not for ever', async () => {
    const begun = await beginSweep(1);
    const { store, sweep } = begun;
    const [step] = await store.sweeps.due(sweep.id, 1);
    expect([await runDue(begun, 'offline'), await runDue(begun, 'offline')]).toEqual([1, 0]);
    await store.presence.claim(String(step?.instanceId), 0, 'replica', AGENT);

    let tries = 1;
    const seeAndRun = async () => {
      await store.presence.touch('replica');
      tries += await runDue(begun, 'offline');
      return store.sweeps.counts(sweep.id);
    };

    await expect.poll(seeAndRun, { ...PATIENTLY, interval: 5 }).toMatchObject({ failed: 1 });
    expect(tries).toBe(10);
  });
});
