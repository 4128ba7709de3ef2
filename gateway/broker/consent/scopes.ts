import { isScope, scopesCover } from '../../../contracts/scopes.ts';

const MAX_SCOPES = 64;

/** What a person unticked or chose on the consent page. */
export interface Narrowing {
  readOnly: boolean;
  /** Undefined for every source that was asked for. */
  sources: string[] | undefined;
  /** Which of `manage` and `diagnose` stay. */
  powers: string[];
}

/** Postern's scopes among those that a client asked for. If there are none, read and write. */
export function offeredScopes(requested: string): string[] {
  const known = [...new Set(requested.split(' ').filter(isScope))].slice(0, MAX_SCOPES);
  return known.length > 0 ? known.toSorted() : ['read', 'write'];
}

export function isPower(scope: string): boolean {
  return scope === 'manage' || scope === 'diagnose';
}

export function sourceOf(scope: string): string | undefined {
  return /^\w+:(.+)$/.exec(scope)?.[1];
}

/** Never more than `offered`, whatever the form said. */
export function narrow(offered: string[], { readOnly, sources, powers }: Narrowing): string[] {
  const access = offered
    .filter((scope) => !isPower(scope))
    .map((scope) => (readOnly ? scope.replace(/^write/, 'read') : scope));
  const confined = sources?.flatMap((source) => {
    const level = (['write', 'read'] as const).find((candidate) => scopesCover(access, candidate, source));
    return level ? [`${level}:${source}`] : [];
  });
  const kept = offered.filter((scope) => isPower(scope) && powers.includes(scope));
  // `manage` changes things, so it does not survive "only read".
  return [...new Set([...(confined ?? access), ...kept.filter((power) => !readOnly || power !== 'manage')])].toSorted();
}

/** Those of `granted` that a request for `requested` takes in. `openid` stays if it was asked for. */
export function scopesWithin(granted: string[], requested: string): string[] {
  const offered = offeredScopes(requested);
  return granted.filter((scope) => {
    if (!isScope(scope) || isPower(scope)) return requested.split(' ').includes(scope);
    return scopesCover(offered, scope.startsWith('write') ? 'write' : 'read', sourceOf(scope) ?? '');
  });
}
