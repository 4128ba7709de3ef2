import { createLocalJWKSet, type JWTVerifyGetKey } from 'jose';
import { type Dispatcher, request } from 'undici';
import { KeySet } from '../../contracts/assertion.ts';
import { Recent } from './recent.ts';

const FETCH_TIMEOUT_MS = 2000;

/**
 * The public keys of a separate broker. jose's own remote set would go on trusting a retired key for minutes, so these
 * are as fresh as anything else that the gateway checks. While the broker is down, the last set stands.
 */
export class RemoteKeys {
  readonly #recent: Recent<KeySet>;
  #last: KeySet | undefined;
  #failing = false;

  constructor(url: string | URL, dispatcher: Dispatcher) {
    this.#recent = new Recent(async () => {
      try {
        const { body } = await request(url, { dispatcher, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
        this.#last = KeySet.parse(await body.json());
        this.#failing = false;
      } catch (error) {
        this.#failing = true;
        if (!this.#last)
          throw new Error(`The broker's keys could not be fetched from ${String(url)}`, { cause: error });
      }
      return this.#last;
    });
  }

  keySet(): Promise<KeySet> {
    const fetching = this.#recent.get('');
    // Calls do not wait on a broker that is known not to answer.
    return this.#failing && this.#last ? Promise.resolve(this.#last) : fetching;
  }

  readonly resolve: JWTVerifyGetKey = async (header, token) => createLocalJWKSet(await this.keySet())(header, token);
}
