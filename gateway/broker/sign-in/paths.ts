export const PATHS = {
  signIn: '/sign-in',
  federate: '/sign-in/federated',
  callback: '/sign-in/callback',
  policy: '/sign-in/policy',
  signOut: '/sign-out',
  account: '/account',
  invite: '/invite',
  joined: '/joined',
} as const;

/** A longer path would not fit in the cookie that carries it to an issuer and back. */
const RETURN_CHARACTERS = 2000;
const ANY_SITE = 'https://site.invalid';

/** `returnTo` as a browser would read it, if that is a path on this site. Anything else leads to the account page. */
export function localPath(returnTo: string | null | undefined): string {
  const url = returnTo?.startsWith('/') ? URL.parse(returnTo, ANY_SITE) : null;
  if (url?.origin !== ANY_SITE) return PATHS.account;
  const path = url.pathname + url.search;
  // `/.//host` is local, but resolves to `//host`, which is not.
  return path.startsWith('//') || path.length > RETURN_CHARACTERS ? PATHS.account : path;
}

/** Leads through sign-in and the use policy, as far as they are missing. `again` asks even someone who is signed in. */
export function signInPath(returnTo: string, { again = false } = {}): string {
  const query = new URLSearchParams({ returnTo: localPath(returnTo), ...(again && { again: 'true' }) });
  return `${PATHS.signIn}?${query.toString()}`;
}

export function invitePath(code: string): string {
  return `${PATHS.invite}/${encodeURIComponent(code)}`;
}

/** Each issuer's host has its own, so that one issuer's answer cannot be passed off as another's (RFC 9700, 4.4). */
export function callbackPath(issuer: string): string {
  return `${PATHS.callback}/${new URL(issuer).hostname}`;
}
