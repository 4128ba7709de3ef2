import type { Check } from './suite.ts';

/** Stricter than the suite, which lets warnings and skipped checks through. */
function faultsOf(checks: readonly Check[] | undefined): string[] {
  if (!checks) return ['did not run'];
  const faults = checks
    .filter(({ status }) => status !== 'SUCCESS' && status !== 'INFO')
    .map(({ id, status, errorMessage = 'no reason given' }) => `${status} in ${id}: ${errorMessage}`);
  return faults.length > 0 || checks.some(({ status }) => status === 'SUCCESS') ? faults : ['checked nothing'];
}

/** How many of the scenarios passed, and a line for each fault in the others. */
export function score(scenarios: readonly string[], checks: ReadonlyMap<string, readonly Check[]>) {
  const faults = scenarios.map((name) => faultsOf(checks.get(name)).map((fault) => `${name}: ${fault}`));
  return { passed: faults.filter((lines) => lines.length === 0).length, faults: faults.flat() };
}
