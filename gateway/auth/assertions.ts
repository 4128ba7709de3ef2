import { importJWK, SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { ASSERTION_SECONDS, ASSERTION_TYPE, type AssertionClaims, type KeySet } from '../../contracts/assertion.ts';
import { type KeyRing, keySetOf } from '../store/keys.ts';
import type { GatewayStore } from '../store/store.ts';
import { Recent } from './recent.ts';

/** An assertion serves repeats for half its life, which leaves the other half for delivery. */
const REUSE_MS = (ASSERTION_SECONDS * 1000) / 2;

export interface Assertion {
  text: string;
  claims: AssertionClaims;
  reuseUntil: number;
}

/** Signs what agents are told about a caller, under keys that sign nothing else. */
export class Assertions {
  readonly #signed = new LRUCache<string, Promise<Assertion>>({ max: 50_000, ttl: REUSE_MS, ttlResolution: 0 });
  readonly #keys: Recent<KeyRing>;

  constructor(store: GatewayStore) {
    this.#keys = new Recent(() => store.keys.ring('assertion'));
  }

  async keySet(): Promise<KeySet> {
    return keySetOf(await this.#keys.get(''));
  }

  /** Stops using all that has been signed, and the keys that signed it. */
  forget(): void {
    this.#keys.clear();
    for (const signing of this.#signed.values())
      void signing.then(
        (assertion) => (assertion.reuseUntil = 0),
        () => {},
      );
    this.#signed.clear();
  }

  for(claims: AssertionClaims): Promise<Assertion> {
    const tuple = JSON.stringify(claims);
    let assertion = this.#signed.get(tuple);
    if (!assertion) {
      // A name that was cut short would keep the whole of the original in memory, unless it is copied.
      this.#signed.set(tuple, (assertion = this.#sign(structuredClone(claims))));
      assertion.catch(() => this.#signed.delete(tuple));
    }
    return assertion;
  }

  async #sign(claims: AssertionClaims): Promise<Assertion> {
    const { signing: key } = await this.#keys.get('');
    const text = await new SignJWT(claims)
      .setProtectedHeader({ alg: 'EdDSA', typ: ASSERTION_TYPE, kid: key.kid })
      .setIssuedAt()
      .setExpirationTime(`${ASSERTION_SECONDS}s`)
      .sign(await importJWK(key.privateJwk, 'EdDSA'));
    return { text, claims, reuseUntil: Date.now() + REUSE_MS };
  }
}
