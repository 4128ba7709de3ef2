import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nestsDeeperThan } from '../../contracts/json-text.ts';

function depthOf(value: unknown): number {
  return typeof value === 'object' && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
}

test('the depth read from the text is that of the value, whatever its strings hold', () => {
  const stringUnit = fc.constantFrom('[', ']', '{', '}', '"', '\\', 'a');
  const property = fc.property(fc.jsonValue({ stringUnit, depthSize: 'large', maxDepth: 6 }), (inner) => {
    const [text, depth] = [JSON.stringify([inner]), depthOf([inner])];

    expect([nestsDeeperThan(text, depth - 1), nestsDeeperThan(text, depth)]).toEqual([true, false]);
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test('text that never closes is judged too', () => {
  expect(nestsDeeperThan('['.repeat(1e6), 128)).toBe(true);
  expect(nestsDeeperThan(`"${'['.repeat(1e6)}`, 128)).toBe(false);
});
