import { Failure } from './failure.ts';

const SCOPE = /^(?:manage|diagnose|(?:read|write)(?::[^\s,]+)?)$/;

/** Whether this is one of Postern's scopes, in the characters that OAuth allows. */
export function isScope(text: string): boolean {
  return SCOPE.test(text) && /^[!#-[\]-~]+$/.test(text);
}

/** Splits scopes as people type them, by spaces or commas, into a sorted set. */
export function parseScopes(text: string): string[] {
  const scopes = [...new Set(text.split(/[\s,]+/).filter(Boolean))].toSorted();
  const unknown = scopes.length === 0 ? text : scopes.find((scope) => !SCOPE.test(scope));
  if (unknown === undefined) return scopes;
  throw new Failure(`"${unknown}" is not a scope. Use read, write, read:<source>, write:<source>, manage or diagnose.`);
}

/** `write` includes `read`, and a bare scope covers every source. */
export function scopesCover(scopes: readonly string[], access: 'read' | 'write', source: string): boolean {
  if (scopes.includes('write') || scopes.includes(`write:${source}`)) return true;
  return access === 'read' && (scopes.includes('read') || scopes.includes(`read:${source}`));
}
