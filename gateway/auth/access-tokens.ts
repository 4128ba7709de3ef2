import { createLocalJWKSet, errors, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import type { KeySet } from '../../contracts/assertion.ts';
import { Failure } from '../../contracts/failure.ts';
import { ACCESS_TOKEN_TYPE, BROKER_KEY_PATHS, GRANT_CLAIM, type Resource, resourceOf } from '../../contracts/oauth.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { keySetOf } from '../store/keys.ts';
import type { GatewayStore } from '../store/store.ts';
import { Recent } from './recent.ts';
import { RemoteKeys } from './remote-keys.ts';

const Claims = z.object({
  sub: z.string(),
  aud: z.string(),
  scope: z.string().default(''),
  exp: z.number(),
  [GRANT_CLAIM]: z.string(),
});

export const EXPIRED = refuse('token_expired', 'The access token has expired.');
const INVALID = refuse('token_invalid', "That is not an access token of this gateway's.");

/** What a broker's access token says. Whether its grant still stands is for the store to say. */
export interface AccessToken {
  accountId: string;
  grantId: string;
  resource: Resource;
  scopes: string[];
  expiresAt: number;
  kid: string | undefined;
}

export interface AccessTokensOptions {
  store: GatewayStore;
  publicUrl: () => string;
  /** Set when the broker is a process of its own. */
  brokerUrl: string | undefined;
  dispatcher: Dispatcher;
}

/** Verifies the broker's access tokens. A signature is checked once, and that its key is still published each time. */
export class AccessTokens {
  readonly #options: AccessTokensOptions;
  readonly #keySet: () => Promise<KeySet>;
  readonly #verified = new LRUCache<string, AccessToken>({ max: 20_000 });

  constructor(options: AccessTokensOptions) {
    const { store, brokerUrl, dispatcher } = options;
    this.#options = options;
    const own = new Recent(async () => keySetOf(await store.keys.ring('access')));
    const remote =
      brokerUrl === undefined ? undefined : new RemoteKeys(brokerUrl + BROKER_KEY_PATHS.access, dispatcher);
    this.#keySet = () => remote?.keySet() ?? own.get('');
  }

  get issuer(): string {
    return this.#options.brokerUrl ?? this.#options.publicUrl();
  }

  /** A token that was verified while it was good is still returned after it has run out. */
  async read(text: string): Promise<AccessToken | Refusal> {
    const keySet = await this.#keySet();
    const token = this.#verified.get(text) ?? (await this.#verify(text, keySet));
    if ('status' in token) return token;
    if (!keySet.keys.some(({ kid }) => kid === token.kid)) return INVALID;
    this.#verified.set(text, token);
    return token;
  }

  /** Throws a `Failure` if one key could sign both a token and an assertion, for then each could pass for the other. */
  async checkDistinctFromAssertions(): Promise<void> {
    // A separate broker may start after the gateway, and makes keys of its own.
    const access = await this.#keySet().catch((): KeySet => ({ keys: [] }));
    const assertion = keySetOf(await this.#options.store.keys.ring('assertion'));
    if (
      !access.keys.some((key) =>
        assertion.keys.some((other) => key.kid === other.kid || (key.x !== undefined && key.x === other.x)),
      )
    )
      return;
    throw new Failure(
      'One key is both an access-token key and an assertion key. Run "postern gateway keys rotate --compromised".',
    );
  }

  async #verify(text: string, keySet: KeySet): Promise<AccessToken | Refusal> {
    try {
      const options = { algorithms: ['ES256'], typ: ACCESS_TOKEN_TYPE, issuer: this.issuer };
      const { payload, protectedHeader } = await jwtVerify(text, createLocalJWKSet(keySet), options);
      const { sub, aud, scope, exp, [GRANT_CLAIM]: grantId } = Claims.parse(payload);
      const resource = resourceOf(this.#options.publicUrl(), aud);
      const scopes = scope.split(' ').filter(Boolean).toSorted();
      return resource
        ? { accountId: sub, grantId, resource, scopes, expiresAt: exp * 1000, kid: protectedHeader.kid }
        : INVALID;
    } catch (error) {
      return error instanceof errors.JWTExpired ? EXPIRED : INVALID;
    }
  }
}
