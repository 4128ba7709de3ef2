import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';

export interface Rate {
  perSecond: number;
  burst: number;
}

/** A token bucket for each key, on this replica. */
export class Throttle {
  /** Bounded by size, because `max` would reserve 3 MB at once in each of a gateway's throttles. */
  readonly #buckets = new LRUCache<string, { tokens: number; at: number }>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  });

  /** Takes a token and returns 0, or returns the whole seconds to wait for one. */
  take(key: string, { perSecond, burst }: Rate, now = performance.now()): number {
    let bucket = this.#buckets.get(key);
    if (!bucket) this.#buckets.set(key, (bucket = { tokens: burst, at: now }));
    bucket.tokens = Math.min(burst, bucket.tokens + ((now - bucket.at) / 1000) * perSecond);
    bucket.at = now;
    if (bucket.tokens < 1) return Math.ceil((1 - bucket.tokens) / perSecond);
    bucket.tokens--;
    return 0;
  }

  /** Takes tokens for work that has been accepted, even into debt. */
  charge(key: string, tokens: number): void {
    const bucket = this.#buckets.get(key);
    if (bucket) bucket.tokens -= tokens;
  }
}

/** What an address is throttled as. One subscriber has a whole IPv6 /64 to choose addresses from. */
export function networkOf(address: string): string {
  return ipaddr.isValid(address) ? ipaddr.process(address).toByteArray().slice(0, 8).join('.') : 'unknown';
}
