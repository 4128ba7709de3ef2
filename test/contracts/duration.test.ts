import { expect, test } from 'vitest';
import { parseDuration } from '../../contracts/duration.ts';

test.each([
  ['90s', 90_000],
  ['15m', 900_000],
  [' 1.5 h ', 5_400_000],
  ['30d', 2_592_000_000],
  ['4w', 2_419_200_000],
])('"%s" is %i ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '30', '0s', '-1h', '1y', '1M', '1h30m', '1e3s', '99999w'])('"%s" is refused with an example', (text) => {
  expect(() => parseDuration(text)).toThrow(/is not a duration.*such as 90s/);
});
