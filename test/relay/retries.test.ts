import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { type Attempt, Retries } from '../../relay/agent/retries.ts';

const LOST: Attempt = { cause: '', tookMs: 60_000, heldMs: 60_000 };
const UNREACHED: Attempt = { cause: '', tookMs: 1, unreached: true };
const NO_HELLO: Attempt = { cause: '', tookMs: 6000 };
const START = 100_000;

const retriesWith = (returnWindowMs: number) => Object.assign(new Retries(DEFAULT_LIMITS), { returnWindowMs });

function waitsInAnOutage(returnWindowMs: number, random: number): number[] {
  const retries = retriesWith(returnWindowMs);
  return [LOST, ...Array<Attempt>(8).fill(UNREACHED)].map((attempt) => retries.after(attempt, START, random));
}

test('a reconnect waits anywhere from nothing to a ceiling that doubles up to its limit', () => {
  expect(waitsInAnOutage(0, 1)).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
  expect(waitsInAnOutage(0, 0.5).slice(0, 3)).toEqual([125, 250, 500]);
  expect(new Set(waitsInAnOutage(0, 0))).toEqual(new Set([0]));
});

test('the agents of a full replica that dies spread out from their first try, within the same limit', () => {
  expect(waitsInAnOutage(20_000, 1).slice(0, 3)).toEqual([5000, 20_000, 20_000]);
  expect(Math.max(...waitsInAnOutage(1e9, 1))).toBe(30_000);
});

test("the gateway's word decides the wait after a drain or a refusal", () => {
  expect(retriesWith(20_000).after({ ...LOST, reconnectInMs: 7 }, START, 1)).toBe(7);
  expect(retriesWith(0).after({ cause: '', tookMs: 1, refused: true }, START, 1)).toBe(30_000);
});

test.for([
  { among: 'few agents', returnWindowMs: 10, laterMs: 6000, batched: true },
  { among: 'a returning crowd', returnWindowMs: 20_000, laterMs: 100_000, batched: false },
  { among: 'a crowd that is long back', returnWindowMs: 20_000, laterMs: 130_000, batched: true },
])('a missing hello among $among means batches: $batched', ({ returnWindowMs, laterMs, batched }) => {
  const retries = retriesWith(returnWindowMs);
  retries.after(LOST, START);
  const waitMs = retries.after(NO_HELLO, START + laterMs, 1);

  expect([retries.batched(START + laterMs), waitMs]).toEqual([batched, batched ? 0 : 20_000]);
});
