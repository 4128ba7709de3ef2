import fc from 'fast-check';
import { pino } from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import type { IncomingCall } from '../../relay/callee.ts';
import { type Route, TICK_MS } from '../../relay/caller.ts';
import { Endpoint } from '../../relay/endpoint.ts';
import { isPart, toPackets } from '../../relay/packets.ts';

const shared = { limits: DEFAULT_LIMITS, log: pino({ enabled: false }) };
const LARGE = 'x'.repeat(300_000);

/** After how many milliseconds each copy of a packet arrives. None means that it is lost. */
type Fate = (packet: string) => number[];
const prompt: Fate = () => [1];

/** A gateway and an agent with a simulated network between them. The agent echoes each body after `workMs`. */
function connect({ down = prompt, up = prompt, workMs = 0, maxIncoming = 1000 } = {}) {
  const runs: IncomingCall[] = [];
  const sent: string[] = [];
  const carry = (fate: Fate, json: string, to: () => Endpoint): boolean => {
    for (const packet of toPackets('r', json))
      for (const ms of fate(packet)) setTimeout(() => to().receive(packet), ms);
    return true;
  };
  const startAgent = (): Endpoint =>
    new Endpoint({
      ...shared,
      maxIncoming,
      route: () => undefined,
      send(_, json, onTaken) {
        queueMicrotask(() => onTaken?.());
        return carry(up, json, () => gateway);
      },
      answer(call) {
        runs.push(call);
        return new Promise((resolve) => setTimeout(resolve, workMs, call.body));
      },
    });
  const routeTo = (boot: string): Route => ({
    boot,
    send: (json) => sent.push(json) > 0 && carry(down, json, () => link.agent),
  });
  const link = { agent: startAgent(), route: routeTo('first') as Route | undefined };
  const gateway = new Endpoint({ ...shared, route: () => link.route, send: () => false, answer: async () => null });
  setInterval(() => [gateway.tick(), link.agent.tick()], TICK_MS);
  const call = (id: string, body: unknown = id) => gateway.caller.call(id, body, { waitMs: 5000 });
  return { link, gateway, runs, sent, call, routeTo, startAgent };
}

async function after<Value>(ms: number, promise: Promise<Value>): Promise<Value | 'pending'> {
  await vi.advanceTimersByTimeAsync(ms);
  return Promise.race([promise, Promise.resolve('pending' as const)]);
}

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'performance'] }));
afterEach(() => void vi.useRealTimers());

test('under loss, repeats and reordering each id runs once, and each caller gets its own reply', async () => {
  const property = fc.asyncProperty(fc.infiniteStream(fc.noBias(fc.nat(1499))), fc.nat(6000), async (dice, workMs) => {
    const roll = (): number => Number(dice.next().value);
    const stormEndsAt = performance.now() + 4000;
    const fate = (copies: () => number[]) => () =>
      performance.now() > stormEndsAt ? [1] : roll() < 450 ? [] : copies();
    // A POST that is repeated arrives at any later time. Going down, only the caller's own sendings lie far apart.
    const up = fate(() => [roll(), roll()]);
    const down = fate(() => Array<number>(2).fill(roll()));
    const { call, runs, link, gateway } = connect({ down, up, workMs });
    const ids = Array.from({ length: 12 }, (_, index) => `call-${index}`);
    const bodies = ids.map((id, index) => (index % 6 === 0 ? id + LARGE : id));

    const deliveries = await after(90_000, Promise.all(ids.map((id, index) => call(id, bodies[index]))));

    expect(deliveries).toEqual(bodies.map((body) => ({ status: 'replied', body })));
    expect(runs.map(({ id }) => id).toSorted()).toEqual(ids.toSorted());
    expect([gateway.tick(), link.agent.tick()]).toEqual([false, false]);
    vi.clearAllTimers();
  });
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test('a call is unsent only if no copy left, and lost otherwise', async () => {
  const { call, link, sent } = connect({ down: () => [] });
  const left = call('left');
  link.route = undefined;
  const stayed = call('stayed');

  expect(await after(6000, Promise.all([left, stayed]))).toEqual([{ status: 'lost' }, { status: 'unsent' }]);
  expect(sent.join()).not.toContain('stayed');
});

test('a call waits for a route that comes in time', async () => {
  const { call, link, routeTo } = connect();
  link.route = undefined;
  const delivery = call('a');
  expect(await after(4000, delivery)).toBe('pending');

  link.route = routeTo('first');

  expect(await after(200, delivery)).toEqual({ status: 'replied', body: 'a' });
});

test('a long call is waited for while its callee answers probes, and lost once it falls silent', async () => {
  let silent = false;
  const delivery = connect({ workMs: 600_000, up: () => (silent ? [] : [1]) }).call('a');
  expect(await after(120_000, delivery)).toBe('pending');

  silent = true;

  expect(await after(16_000, delivery)).toEqual({ status: 'lost' });
});

test('a second process is told that the first may have run the call', async () => {
  const { call, link, runs, routeTo, startAgent } = connect({ workMs: 60_000 });
  await after(100, call('a'));

  Object.assign(link, { agent: startAgent(), route: routeTo('second') });
  await vi.advanceTimersByTimeAsync(1000);

  expect(runs.map(({ inherited }) => inherited)).toEqual([false, true]);
});

test('a reply that can never get through ends the wait without an answer', async () => {
  const { call, runs } = connect({ up: (packet) => (isPart(packet) ? [] : [1]) });

  expect(await after(60_000, call('a', LARGE))).toEqual({ status: 'replied', body: null });
  expect(runs).toHaveLength(1);
});

test('a callee holds no more calls than its bound, and takes the others as room comes', async () => {
  const { call, runs } = connect({ maxIncoming: 2, workMs: 500 });
  const deliveries = Promise.all(['a', 'b', 'c'].map((id) => call(id)));

  await vi.advanceTimersByTimeAsync(400);
  expect(runs).toHaveLength(2);
  expect(await after(5000, deliveries)).toEqual(['a', 'b', 'c'].map((body) => ({ status: 'replied', body })));
});
