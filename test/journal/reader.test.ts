import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import type { Entry } from '../../contracts/entry.ts';
import type { EntryFilter } from '../../journal/reader.ts';
import { BLOCK_ENTRIES } from '../../journal/schema.ts';
import { ada, appendAll, draft, emile, fileWith, openJournal } from './sample.ts';

const seed = 9162;
const seqs = (entries: Iterable<Entry>) => Array.from(entries, ({ seq }) => seq);

function matches({ actor, type, data, at }: Entry, filter: EntryFilter): boolean {
  const stems = [filter.type ?? type].flat().map((each) => each.replace('.*', ''));
  const names = [actor?.id.toUpperCase(), actor?.name.toUpperCase()];
  return [
    filter.actorId === undefined || actor?.id === filter.actorId,
    filter.actor === undefined || names.includes(filter.actor.toUpperCase()),
    stems.some((stem) => type === stem || type.startsWith(`${stem}.`)),
    filter.tool === undefined || data.tool === filter.tool,
    filter.since === undefined || new Date(at) >= filter.since,
    filter.until === undefined || new Date(at) <= filter.until,
  ].every(Boolean);
}

test('any filter finds what a plain scan finds, both ways, even if the clock was set back', async () => {
  const types = ['call', 'call.started', 'call.finished', 'call.step.done', 'callback.sent', 'call-x', 'person.added'];
  const time = fc.integer({ min: 0, max: 30 }).map((hour) => new Date(Date.UTC(2026, 2, 1, hour)));
  const row = fc.record({
    time,
    type: fc.constantFrom(...types),
    actor: fc.constantFrom(ada, emile, null),
    data: fc.constantFrom({}, { tool: 'read' }, { tool: 'write' }),
  });
  const journal = openJournal();
  vi.useFakeTimers({ toFake: ['Date'] });
  const all = await journal.commit((tx) =>
    fc.sample(row, { seed, numRuns: 300 }).map(({ time: now, ...fields }) => {
      vi.setSystemTime(now);
      return tx.append(draft(fields));
    }),
  );
  vi.useRealTimers();
  const sometimes = <T>(values: fc.Arbitrary<T>) => fc.option(values, { freq: 2, nil: undefined });
  const filters = fc.record({
    actorId: sometimes(fc.constantFrom(ada.id, emile.id, 'nobody')),
    actor: sometimes(fc.constantFrom('ADA', 'éMILE', 'P_ADA')),
    type: sometimes(
      fc.constantFrom<string | string[]>(...types, 'call.*', 'call.step', 'cal', '%', ['call', 'person']),
    ),
    tool: sometimes(fc.constantFrom('read', 'write', 'other')),
    since: sometimes(time),
    until: sometimes(time),
  });

  const findsTheSame = fc.property(filters, fc.nat(310), fc.nat(100), (filter, cursor, limit) => {
    const expected = seqs(all.filter((entry) => matches(entry, filter)));
    const newest = expected.toReversed();

    expect(seqs(journal.reader.entries(filter))).toEqual(expected);
    expect(seqs(journal.reader.entries(filter, cursor))).toEqual(expected.filter((seq) => seq > cursor));
    expect(seqs(journal.reader.page(filter, { limit }))).toEqual(newest.slice(0, limit));
    expect(seqs(journal.reader.page(filter, { beforeSeq: cursor, limit }))).toEqual(
      newest.filter((seq) => seq < cursor).slice(0, limit),
    );
  });
  fc.assert(findsTheSame, { seed, numRuns: 500 });
});

test('a stream left halfway does not hold up the writer, and ends where the log ended when it began', async () => {
  const journal = openJournal(await fileWith(200));
  const stream = journal.reader.entries({});
  stream.next();

  await appendAll(journal, [draft()]);

  expect(seqs(stream).at(-1)).toBe(200);
  expect(seqs(journal.reader.entries({}, 200))).toEqual([201]);
});

test('a period is found across blocks of the index, with stray times on their edges', async () => {
  const hour = (count: number) => new Date(Date.UTC(2026, 2, 1, count));
  const strays = [1, BLOCK_ENTRIES - 1, BLOCK_ENTRIES, 3 * BLOCK_ENTRIES];
  const journal = openJournal();
  vi.useFakeTimers({ toFake: ['Date'] });
  await journal.commit((tx) => {
    for (let seq = 1; seq <= 3 * BLOCK_ENTRIES + 5; seq++) {
      vi.setSystemTime(hour(strays.includes(seq) ? 1 : 2));
      tx.append(draft());
    }
  });
  vi.useRealTimers();

  expect(seqs(journal.reader.entries({ until: hour(1) }))).toEqual(strays);
  expect(seqs(journal.reader.page({ until: hour(1) }, { limit: 9 }))).toEqual(strays.toReversed());
  expect([0, 1, 2].map((count) => journal.reader.lastSeqAt(hour(count)))).toEqual([
    0,
    strays[3],
    3 * BLOCK_ENTRIES + 5,
  ]);
});
