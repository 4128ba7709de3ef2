import type { Logger } from 'pino';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Director } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import { type Token, tokenState } from '../store/tokens.ts';
import { Recent } from './recent.ts';

const MAX_TOKEN_LENGTH = 4096;

/** A token's last use is written at most this often. */
const LAST_USE_GRAIN_MS = 60_000;

/** A verified caller, and what their token lets them ask for. */
export interface Principal {
  director: Director;
  grant: Pick<Token, 'id' | 'instanceId' | 'scopes'>;
}

export function bearerOf(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization ?? '')?.[1];
}

/** Says who holds a bearer token. The token goes no further than this. */
export class Bearers {
  readonly #tokens: Recent<{ token: Token; director: Director } | undefined>;

  constructor(store: GatewayStore, log: Logger) {
    this.#tokens = new Recent(async (secret) => {
      const found = await store.tokens.resolve(secret);
      if (found && !judge(found) && Date.now() - (found.token.lastUsedAt ?? 0) > LAST_USE_GRAIN_MS) {
        store.tokens.markUsed(found.token.id).catch((error: unknown) => log.warn({ err: error }, 'Last use not saved'));
      }
      return found;
    });
  }

  async identify(authorization: string | undefined): Promise<Principal | Refusal> {
    const secret = bearerOf(authorization);
    if (secret === undefined) return refuse('token_missing', 'This request has no bearer token.');
    const found = secret.length > MAX_TOKEN_LENGTH ? undefined : await this.#tokens.get(secret);
    if (!found) return refuse('token_invalid', 'This gateway does not know that token.');
    return judge(found) ?? { director: found.director, grant: found.token };
  }
}

function judge({ token, director }: { token: Token; director: Director }): Refusal | undefined {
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
