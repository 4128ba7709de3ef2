import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { doubts, refusals } from '../../contracts/refusals.ts';
import { Meters } from '../../gateway/metrics/meters.ts';
import { METRICS } from '../../gateway/metrics/names.ts';
import { seriesIn } from '../harness/metrics.ts';

test.each([
  ['refused', 'postern_refusals_total', Object.keys(refusals)],
  ['unknown', 'postern_unknown_outcomes_total', Object.keys(doubts)],
] as const)(
  'every code of a call that is %s has its counter, and made-up ones share one',
  async (status, name, codes) => {
    const meters = new Meters();

    for (const code of [...codes, 'made_up', '__proto__']) meters.callEnded({ status, code, message: '' }, 1);

    expect(seriesIn(await meters.registry.getSingleMetricAsString(name))).toEqual({
      ...Object.fromEntries(codes.map((code) => [`${name}{code="${code}"}`, 1])),
      [`${name}{code="other"}`]: 2,
    });
  },
);

test('monitoring.md gives every metric', () => {
  const page = readFileSync(new URL('../../docs/monitoring.md', import.meta.url), 'utf8');

  expect(page.match(/(?<=^\| `)postern_\w+/gm)).toEqual(Object.keys(METRICS));
});
