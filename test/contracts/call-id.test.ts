import { expect, test } from 'vitest';
import { holderMark, isHeldBy, mintCallId, mintedAt } from '../../contracts/call-id.ts';

const mark = holderMark('notes', 'one');

test('ids of one millisecond differ', () => {
  expect(new Set(Array.from({ length: 10_000 }, () => mintCallId(mark, 5))).size).toBe(10_000);
});

test('ids sort by time, and say when they were made', () => {
  const ids = [Date.UTC(2030, 0), 16, 15].map((time) => mintCallId(mark, time));

  expect(ids.toSorted().map(mintedAt)).toEqual([15, 16, Date.UTC(2030, 0)]);
});

test('an id is held by one Director on one instance', () => {
  const id = mintCallId(mark);
  const marks = [mark, holderMark('notes', 'other'), holderMark('wiki', 'one')];

  expect(marks.map((each) => isHeldBy(id, each))).toEqual([true, false, false]);
  expect(isHeldBy(`op_${mark}`, mark)).toBe(false);
});
