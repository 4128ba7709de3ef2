import { Resolver } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Agent, fetch as undiciFetch, type RequestInit } from 'undici';

/** Past this many at once, a client's metadata is not fetched and its request is refused. */
const MAX_FETCHES = 32;
const TIMEOUT_MS = 4000;
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

export interface Network {
  resolve(hostname: string): Promise<string[]>;
  fetch(url: URL, init: RequestInit): Promise<Response>;
}

export type PublicFetch = (url: string) => Promise<Response>;

const INTERNET: Network = {
  // Not getaddrinfo: a stranger's slow name server would hold a thread of the pool that hashes passwords.
  async resolve(hostname) {
    const resolver = new Resolver({ timeout: TIMEOUT_MS / 4, tries: 2 });
    const answers = await Promise.allSettled([resolver.resolve4(hostname), resolver.resolve6(hostname)]);
    return answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  },
  fetch: undiciFetch,
};

/**
 * Gets JSON from a URL that a stranger chose. Every address of the host must be public, the connection goes to those
 * very addresses, and no redirect is followed.
 */
export function createPublicFetch(network: Network = INTERNET): PublicFetch {
  let running = 0;
  return async (text) => {
    const url = new URL(text);
    if (url.protocol !== 'https:') throw new Error(`${url.origin} does not use HTTPS`);
    if (running >= MAX_FETCHES) throw new Error("Too many clients' metadata is being fetched");
    running++;
    try {
      const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
      const addresses = isIP(host) ? [host] : await network.resolve(host);
      if (addresses.length === 0 || !addresses.every(isPublic)) throw new Error(`${host} is not a public host`);
      return await network.fetch(url, {
        headers: { accept: 'application/json', 'user-agent': 'postern' },
        redirect: 'manual',
        signal: AbortSignal.timeout(TIMEOUT_MS),
        // Without pipelining the connection closes after its one answer.
        dispatcher: new Agent({ pipelining: 0, connect: { autoSelectFamily: true, lookup: answering(addresses) } }),
      });
    } finally {
      running--;
    }
  };
}

function isPublic(text: string): boolean {
  const address = ipaddr.parse(text);
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(GLOBAL_IPV6));
}

function answering(addresses: string[]): LookupFunction {
  const answers = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_hostname, _options, answer) => answer(null, answers);
}
