import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExact, stringifyExact } from '../../contracts/exact-json.ts';

const text = fc.oneof(
  fc.string(),
  fc.constantFrom(
    '9007199254740993',
    ',9007199254740993,',
    '":"\uFDD09007199254740993',
    'a"\uFDD09007199254740993',
    '\\',
  ),
);
const value = fc.oneof(
  fc.bigInt({ min: -(10n ** 25n), max: 10n ** 25n }).map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  text.map((each) => JSON.stringify(each)),
);

test('JSON keeps its every digit and string across a hop', () => {
  const property = fc.property(fc.array(value), text, (values, key) => {
    const json = `{"list":[${values.join(',')}],${JSON.stringify(`k${key}`)}:${values[0] ?? 0}}`;

    expect(stringifyExact(JSON.parse(JSON.stringify(parseExact(json))))).toBe(json);
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});
