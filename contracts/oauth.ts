/* What the broker, the gateway and the CLI agree on. */

/** An access token is a JWT of this type (RFC 9068), signed with a key that signs no assertion. */
export const ACCESS_TOKEN_TYPE = 'at+jwt';

/** Revocation does not wait for this: the gateway checks the token's grant on every request. */
export const ACCESS_TOKEN_SECONDS = 3600;

/** The claim that names the grant, as `recordGrant` returned it. */
export const GRANT_CLAIM = 'grant';

/** The client of `postern login` and `postern agent join`: public, built in, with the device flow and refresh. */
export const CLI_CLIENT_ID = 'postern-cli';

/** The resource of the CLI and the console, below the public URL. The others are `/mcp` and `/mcp/<instance>`. */
export const API_PATH = '/api';

/** Below the broker's URL: the public keys of access tokens, and those of a separate broker's login assertions. */
export const BROKER_KEY_PATHS = { access: '/oauth/jwks', login: '/oauth/login-keys' } as const;

export type Resource = { kind: 'api' } | { kind: 'mcp'; instance: string | undefined };

/** Which of a gateway's resources an RFC 8707 indicator names, if any. Some clients add or strip a trailing slash. */
export function resourceOf(publicUrl: string, indicator: string): Resource | undefined {
  const url = URL.parse(indicator);
  if (url?.origin !== new URL(publicUrl).origin || url.search || url.hash) return undefined;
  const path = url.pathname.replace(/\/$/, '');
  if (path === API_PATH) return { kind: 'api' };
  const match = /^\/mcp(?:\/([\w.-]+))?$/.exec(path);
  return match ? { kind: 'mcp', instance: match[1] } : undefined;
}
