import type { Selectable } from 'kysely';
import { Failure } from '../../contracts/failure.ts';
import { type Director, lockEnabledDirector, toDirector } from './directors.ts';
import { digestOf, newId, newSecret } from './identifiers.ts';
import type { Sql, Tables } from './schema.ts';

export interface Token {
  id: string;
  directorId: string;
  /** The Director's generation when the token was made. */
  generation: number;
  /** `null` for a token that works at any instance of which the Director is a member. */
  instanceId: string | null;
  scopes: string[];
  expiresAt: number;
  revokedAt: number | null;
  lastUsedAt: number | null;
  createdAt: number;
}

export type TokenState = 'active' | 'revoked' | 'expired' | 'disabled' | 'signed_out';

/** Whether the token works at the time `now`, or else why not. */
export function tokenState(token: Token, director: Director, now: number): TokenState {
  if (token.revokedAt !== null) return 'revoked';
  if (token.expiresAt <= now) return 'expired';
  if (director.disabled) return 'disabled';
  return token.generation === director.generation ? 'active' : 'signed_out';
}

/** Bearer tokens. */
export class Tokens {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** The secret is returned here and never again. Throws a `Failure` for a disabled account. */
  create(request: {
    directorId: string;
    instanceId: string | null;
    scopes: readonly string[];
    ttlMs: number;
  }): Promise<{ token: Token; secret: string }> {
    const { directorId, instanceId, scopes, ttlMs } = request;
    const secret = `pst_${newSecret()}`;
    return this.#sql.transaction().execute(async (transaction) => {
      const { generation } = await lockEnabledDirector(transaction, directorId);
      const now = Date.now();
      const row = await transaction
        .insertInto('tokens')
        .values({
          id: newId('tok'),
          digest: digestOf(secret),
          directorId,
          generation,
          instanceId,
          scopes: JSON.stringify(scopes),
          expiresAt: now + ttlMs,
          createdAt: now,
        })
        .returningAll()
        .executeTakeFirstOrThrow();
      return { token: toToken(row), secret };
    });
  }

  /** Finds the token whether or not it still works, so that a refusal can say why: see `tokenState`. */
  async resolve(secret: string): Promise<{ token: Token; director: Director } | undefined> {
    const row = await this.#sql
      .selectFrom('tokens')
      .innerJoin('directors', 'directors.id', 'tokens.directorId')
      .selectAll('directors')
      .select(['directorId', 'instanceId', 'scopes', 'expiresAt', 'revokedAt', 'lastUsedAt'])
      .select(['tokens.id as tokenId', 'tokens.generation as tokenGeneration', 'tokens.createdAt as tokenCreatedAt'])
      .where('digest', '=', digestOf(secret))
      .executeTakeFirst();
    if (!row) return undefined;
    const token = toToken({ ...row, id: row.tokenId, generation: row.tokenGeneration, createdAt: row.tokenCreatedAt });
    return { token, director: toDirector(row) };
  }

  /** Oldest first, including those that no longer work. */
  async list({ directorId }: { directorId?: string } = {}): Promise<Token[]> {
    const all = this.#sql.selectFrom('tokens').selectAll().orderBy('createdAt').orderBy('id');
    const rows = await (directorId === undefined ? all : all.where('directorId', '=', directorId)).execute();
    return rows.map(toToken);
  }

  /** A repeat keeps the first time. Throws a `Failure` for an unknown id, without echoing what may be the secret. */
  async revoke(id: string): Promise<Token> {
    const row = await this.#sql
      .updateTable('tokens')
      .set((token) => ({ revokedAt: token.fn.coalesce('revokedAt', token.val(Date.now())) }))
      .where('id', '=', id)
      .returningAll()
      .executeTakeFirst();
    if (row) return toToken(row);
    throw new Failure('There is no such token. Give its id, which starts with tok_: see "postern gateway token list".');
  }

  async markUsed(id: string): Promise<void> {
    await this.#sql.updateTable('tokens').set({ lastUsedAt: Date.now() }).where('id', '=', id).execute();
  }
}

function toToken(row: Omit<Selectable<Tables['tokens']>, 'digest'>): Token {
  const { id, directorId, generation, instanceId, expiresAt, revokedAt, lastUsedAt, createdAt } = row;
  const scopes = JSON.parse(row.scopes) as string[];
  return { id, directorId, generation, instanceId, scopes, expiresAt, revokedAt, lastUsedAt, createdAt };
}
