import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mintCallId } from '../../contracts/call-id.ts';
import { CHART_RANGES } from '../../contracts/console.ts';
import { callsByPerson, callsOverTime } from '../../instance-agent/operations/counts.ts';
import { actorOf } from '../../instance-agent/people/people.ts';
import { author, newInstance } from './record/sample.ts';

const START = Date.UTC(2026, 2, 1);
const MINUTE_MS = 60_000;

test('counts by hour agree with counting every call', async () => {
  const { journal, people } = newInstance();
  const times = fc.sample(fc.nat(300), { seed: 9, numRuns: 400 }).map((minute) => START + minute * MINUTE_MS);
  const calls = times.map((time, n) => ({ time, hers: n % 3 > 0 }));
  const ada = await journal.commit((tx) => {
    const person = { accountId: 'ada', name: 'Ada', role: 'manager', sources: null, expiresAt: null } as const;
    const actor = actorOf(people.add(tx, author, person, null));
    for (const { time, hers } of calls) {
      const [operationId, data] = [mintCallId('0'.repeat(12), time), { status: 'running' }];
      tx.append({ type: 'call.started', actor: hers ? actor : null, via: author.via, operationId, data });
    }
    return actor.id;
  });
  const count = (from: number, to: number, personId?: string) =>
    calls.filter(({ time, hers }) => time >= from && time < to && (hers || !personId)).length;

  for (const { buckets, bucketMs } of Object.values(CHART_RANGES)) {
    const starts = Array.from({ length: buckets }, (_, i) => START + i * bucketMs);
    for (const personId of [undefined, ada]) {
      expect(callsOverTime(journal.db, starts, bucketMs, personId).map((bucket) => bucket.calls)).toEqual(
        starts.map((start) => count(start, start + bucketMs, personId)),
      );
    }
  }
  for (const since of [0, 59, 60, 61, 290, 400].map((minute) => START + minute * MINUTE_MS))
    expect(callsByPerson(journal.db, since, ada)).toMatchObject([{ calls: count(since, Infinity, ada) }]);
});
