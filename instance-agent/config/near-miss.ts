import { closest, distance } from 'fastest-levenshtein';

const MAX_EDITS = 2;

/** Keys that other clients really use, and that happen to lie close to one of ours. */
const FOREIGN = new Set(['dev', 'hooks', 'id', 'input', 'models', 'note', 'notes', 'tags']);

/** A key that is not one of `ours` but looks like a slip for one. Ignoring it could leave a tool open. */
export function nearMiss(keys: string[], ours: readonly string[]): { key: string; meant: string } | undefined {
  const byLowerCase = new Map(ours.map((key) => [key.toLowerCase(), key]));
  for (const key of keys.filter((each) => !ours.includes(each) && !FOREIGN.has(each))) {
    const nearest = closest(key.toLowerCase(), [...byLowerCase.keys()]);
    const meant = byLowerCase.get(nearest);
    if (meant !== undefined && distance(key.toLowerCase(), nearest) <= MAX_EDITS) return { key, meant };
  }
  return undefined;
}
