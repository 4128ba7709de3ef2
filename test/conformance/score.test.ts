import { expect, test } from 'vitest';
import { score } from './score.ts';
import { scenariosOf } from './suite.ts';

const scoreOf = (...statuses: string[]) =>
  score(['ping'], new Map([['ping', statuses.map((status) => ({ id: 'pong', status }))]]));

test('a scenario passes when its checks succeed, whatever it notes on the way', () => {
  expect(scoreOf('SUCCESS', 'INFO')).toEqual({ passed: 1, faults: [] });
});

test.each(['FAILURE', 'WARNING', 'SKIPPED'])('one %s fails a scenario', (status) => {
  expect(scoreOf('SUCCESS', status)).toEqual({ passed: 0, faults: [`ping: ${status} in pong: no reason given`] });
});

test('a scenario that is missing, or checked nothing, fails', () => {
  expect(score(['ping'], new Map())).toEqual({ passed: 0, faults: ['ping: did not run'] });
  expect(scoreOf('INFO')).toEqual({ passed: 0, faults: ['ping: checked nothing'] });
});

test('the run is held to every required scenario and every task scenario', () => {
  expect(scenariosOf('2025-11-25').required).toHaveLength(30);
  expect(scenariosOf('2026-07-28').required).toHaveLength(37);
  expect(scenariosOf('2026-07-28').tasks).toHaveLength(9);
});
