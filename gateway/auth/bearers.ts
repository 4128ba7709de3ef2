import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Resource } from '../../contracts/oauth.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Director } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import { type Token, tokenState } from '../store/tokens.ts';
import { type AccessTokens, EXPIRED } from './access-tokens.ts';
import { Recent } from './recent.ts';

const MAX_TOKEN_LENGTH = 4096;

/** A token's last use is written at most this often. */
const LAST_USE_GRAIN_MS = 60_000;

const UNKNOWN = refuse('token_invalid', 'This gateway does not know that token.');

/** A verified caller, and what their token lets them ask for. */
export interface Principal {
  director: Director;
  grant: Pick<Token, 'id' | 'instanceId' | 'scopes' | 'client'>;
}

export function bearerOf(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization ?? '')?.[1];
}

type Held = { token: Token; director: Director };

/** Says who holds a bearer token: one that an operator made, or an access token of the broker's. It goes no further. */
export class Bearers {
  readonly #accessTokens: AccessTokens;
  readonly #secrets: Recent<Held | undefined>;
  readonly #grants: Recent<Held | undefined>;

  constructor(store: GatewayStore, accessTokens: AccessTokens, log: Logger) {
    const noteUse = (found: Held | undefined): Held | undefined => {
      if (found && !judge(found) && Date.now() - (found.token.lastUsedAt ?? 0) > LAST_USE_GRAIN_MS) {
        store.tokens.markUsed(found.token.id).catch((error: unknown) => log.warn({ err: error }, 'Last use not saved'));
      }
      return found;
    };
    this.#accessTokens = accessTokens;
    this.#secrets = new Recent((secret) => store.tokens.resolve(secret).then(noteUse));
    this.#grants = new Recent((id) => store.tokens.resolveGrant(id).then(noteUse));
  }

  /** `resource` is what the request is for. With `lapsed`, an access token that has merely run out still counts. */
  async identify(
    authorization: string | undefined,
    resource: Resource,
    lapsed?: 'allow lapsed',
  ): Promise<Principal | Refusal> {
    const bearer = bearerOf(authorization);
    if (bearer === undefined) return refuse('token_missing', 'This request has no bearer token.');
    if (bearer.length > MAX_TOKEN_LENGTH) return UNKNOWN;
    if (bearer.includes('.')) return this.#identifyGranted(bearer, resource, lapsed);
    const found = await this.#secrets.get(bearer);
    return found ? (judge(found) ?? { director: found.director, grant: found.token }) : UNKNOWN;
  }

  /** For a grant that the caller has shown to be theirs in another way than by an access token. */
  async ofGrant(grantId: string): Promise<Principal | Refusal> {
    const found = await this.#grants.get(grantId);
    return found ? (judge(found) ?? { director: found.director, grant: found.token }) : UNKNOWN;
  }

  async #identifyGranted(bearer: string, resource: Resource, lapsed?: 'allow lapsed'): Promise<Principal | Refusal> {
    const access = await this.#accessTokens.read(bearer);
    if (isRefusal(access)) return access;
    if (access.expiresAt <= Date.now() && !lapsed) return EXPIRED;
    const found = await this.#grants.get(access.grantId);
    if (found?.director.id !== access.accountId) return UNKNOWN;
    // A grant for one instance is held to that instance on admission, by whichever URL it is reached.
    const sameResource =
      found.token.instanceId === null
        ? isDeepStrictEqual(access.resource, resource)
        : access.resource.kind === resource.kind;
    if (!sameResource) return refuse('token_invalid', 'The access token was issued for another resource.');
    return judge(found) ?? { director: found.director, grant: { ...found.token, scopes: access.scopes } };
  }
}

export function judge({ token, director }: Held): Refusal | undefined {
  switch (tokenState(token, director, Date.now())) {
    case 'active':
      return undefined;
    case 'revoked':
      return refuse('token_revoked', 'The token was revoked.');
    case 'expired':
      return refuse('token_expired', `The token expired at ${new Date(token.expiresAt).toISOString()}.`);
    case 'disabled':
      return refuse('account_disabled', 'The account is disabled.');
    case 'signed_out':
      return refuse('token_revoked', 'The account was signed out everywhere after the token was made.');
  }
}
