import { isLoopback } from '../contracts/addresses.ts';
import { Failure } from '../contracts/failure.ts';

/** The redirects after which the same request may be sent again. A 303 says that the first one was acted on. */
const REPEATABLE = new Set([301, 302, 307, 308]);

export interface HttpPolicy {
  /** Lets a credential cross the network without TLS. */
  allowHttp?: boolean | undefined;
}

/** One answer, as far as a redirect is concerned. */
export interface Hop<Answer> {
  status: number;
  location: string | undefined;
  answer: Answer;
}

export function requireTls(url: URL, { allowHttp }: HttpPolicy): void {
  if (url.protocol === 'https:' || allowHttp || isLoopback(url)) return;
  throw new Failure(
    `${url.origin} has no TLS, so credentials would cross the network in the clear. Use https, or --allow-http.`,
  );
}

/** Why a credential that is meant for `from` must not go to `to`, if it must not. */
export async function objectionTo(from: URL, to: URL): Promise<string | undefined> {
  if (to.protocol !== 'https:' && to.protocol !== from.protocol) return 'is less secure';
  return (await siteOf(to)) === (await siteOf(from)) ? undefined : 'is another site';
}

/** Tenants of one hosting domain, such as github.io, are different sites. An IP address is a site of its own. */
async function siteOf({ hostname }: URL): Promise<string> {
  // The list of suffixes is slow to load, and most processes never meet a redirect.
  const { getDomain } = await import('tldts');
  return getDomain(hostname, { allowPrivateDomains: true }) ?? hostname;
}

/**
 * Sends a request that carries a credential, and once more after a redirect within the site. Throws a `Failure` for
 * any other redirect, and for plain HTTP that the policy forbids, before the credential goes there.
 */
export async function followOnce<Answer>(
  url: URL,
  policy: HttpPolicy,
  send: (url: URL) => Promise<Hop<Answer>>,
): Promise<Answer> {
  for (let from = url, followed = false; ; followed = true) {
    requireTls(from, policy);
    const { status, location, answer } = await send(from);
    const to = status >= 300 && status < 400 && location !== undefined ? URL.parse(location, from.href) : null;
    if (!to) return answer;
    const objection =
      (await objectionTo(from, to)) ??
      (followed ? 'is a second redirect' : undefined) ??
      (REPEATABLE.has(status) ? undefined : 'does not ask for the same request');
    if (objection !== undefined) {
      throw new Failure(
        `${from.origin} redirected (${status}) to ${to.protocol}//${to.host}${to.pathname}, which ${objection}, ` +
          "so the credential was not sent there. Use the gateway's public URL, or mend the proxy in front of it.",
      );
    }
    from = to;
  }
}
