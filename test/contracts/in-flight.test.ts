import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InFlight } from '../../contracts/in-flight.ts';

test('it holds what a Map would, in the same order', () => {
  const step = fc.record({ key: fc.nat(8), adds: fc.boolean() });
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const [ours, model] = [new InFlight<number, object>(), new Map<number, object>()];
    for (const [serial, { key, adds }] of steps.entries()) {
      for (const map of [ours, model]) {
        if (adds) map.set(key, { serial });
        else map.delete(key);
      }
      expect([ours.size, ours.get(key), [...ours.values()]]).toEqual([model.size, model.get(key), [...model.values()]]);
    }
  });
  fc.assert(property, { seed: 1 });
});

test('a walk skips what is removed meanwhile, and reaches what is added', () => {
  const calls = new InFlight<string, { id: string }>();
  for (const id of ['a', 'b']) calls.set(id, { id });
  const seen: string[] = [];
  for (const { id } of calls.values()) {
    seen.push(id);
    calls.delete('b');
    if (id === 'a') calls.set('c', { id: 'c' });
  }
  expect(seen).toEqual(['a', 'c']);
});
