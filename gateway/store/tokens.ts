import type { Selectable } from 'kysely';
import { Failure } from '../../contracts/failure.ts';
import { type Actor, atomically, Audit, type Deed } from './audit.ts';
import { actorOf, type Director, lockEnabledDirector, toDirector } from './directors.ts';
import { digestOf, isId, newId, newSecret } from './identifiers.ts';
import type { Sql, Tables } from './schema.ts';

export interface Token {
  id: string;
  directorId: string;
  /** For an OAuth grant, the client to which it was given. */
  client: string | null;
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

/** An account keeps this many OAuth grants. A further one displaces the one that would end first. */
const MAX_GRANTS = 200;

type Held = { token: Token; director: Director };

/** Bearer tokens, and OAuth grants, which are tokens without a secret. */
export class Tokens {
  readonly #sql: Sql;
  readonly #audit: Audit;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#audit = new Audit(sql, actor);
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
    return this.#audit.change(
      async (transaction) => {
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
      },
      ({ token }) => deed('token.created', token),
    );
  }

  /** Finds the token whether or not it still works, so that a refusal can say why: see `tokenState`. */
  resolve(secret: string): Promise<Held | undefined> {
    return this.#find('digest', digestOf(secret));
  }

  /** The same by id, for a job that goes on under a token or grant. Knowing an id proves nothing. */
  resolveId(id: string): Promise<Held | undefined> {
    return this.#find('tokens.id', id);
  }

  /** The same for an OAuth grant. The id of any other token finds nothing. */
  async resolveGrant(id: string): Promise<Held | undefined> {
    const held = isId(id) ? await this.#find('tokens.id', id) : undefined;
    return held?.token.client === null ? undefined : held;
  }

  /** Returns its id. It works only while the account stands at `generation`. */
  async recordGrant(
    grant: Pick<Token, 'directorId' | 'generation' | 'instanceId' | 'scopes' | 'expiresAt'> & { client: string },
  ): Promise<string> {
    const id = newId('tok');
    const grants = this.#sql
      .selectFrom('tokens')
      .where('directorId', '=', grant.directorId)
      .where('digest', 'is', null);
    const ranked = await grants
      .select('id')
      .orderBy((row) => row.and([row('revokedAt', 'is', null), row('generation', '=', grant.generation)]), 'desc')
      .orderBy('expiresAt', 'desc')
      .execute();
    const displaced = ranked.slice(MAX_GRANTS - 1).map((row) => row.id);
    if (displaced.length > 0) await this.#sql.deleteFrom('tokens').where('id', 'in', displaced).execute();
    await atomically(this.#sql, async (transaction) => {
      await transaction
        .insertInto('tokens')
        .values({ ...grant, id, scopes: JSON.stringify(grant.scopes), createdAt: Date.now() })
        .execute();
      const giver = transaction.selectFrom('directors').selectAll().where('id', '=', grant.directorId);
      const actor = actorOf(toDirector(await giver.executeTakeFirstOrThrow()), 'browser');
      await new Audit(transaction, actor).record(deed('grant.given', { ...grant, id }));
    });
    return id;
  }

  /** Never shortens. */
  async extend(id: string, expiresAt: number): Promise<void> {
    await this.#sql
      .updateTable('tokens')
      .set({ expiresAt })
      .where('id', '=', id)
      .where('expiresAt', '<', expiresAt)
      .execute();
  }

  async #find(column: 'digest' | 'tokens.id', value: string): Promise<Held | undefined> {
    const row = await this.#sql
      .selectFrom('tokens')
      .innerJoin('directors', 'directors.id', 'tokens.directorId')
      .selectAll('directors')
      .select(['directorId', 'client', 'instanceId', 'scopes', 'expiresAt', 'revokedAt', 'lastUsedAt'])
      .select(['tokens.id as tokenId', 'tokens.generation as tokenGeneration', 'tokens.createdAt as tokenCreatedAt'])
      .where(column, '=', value)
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
    const revoked = await this.#audit.change(
      (transaction) =>
        transaction
          .updateTable('tokens')
          .set({ revokedAt: Date.now() })
          .where('id', '=', id)
          .where('revokedAt', 'is', null)
          .returningAll()
          .executeTakeFirst(),
      (row) => row && deed(row.client === null ? 'token.revoked' : 'grant.revoked', toToken(row)),
    );
    const row = revoked ?? (await this.#sql.selectFrom('tokens').selectAll().where('id', '=', id).executeTakeFirst());
    if (row) return toToken(row);
    throw new Failure('There is no such token. Give its id, which starts with tok_: see "postern gateway token list".');
  }

  /** Those that were revoked, or whose account was disabled or signed out since. Unknown ids are not among them. */
  async revokedAmong(ids: string[]): Promise<string[]> {
    const rows = await this.#sql
      .selectFrom('tokens')
      .innerJoin('directors', 'directors.id', 'tokens.directorId')
      .select('tokens.id')
      .where('tokens.id', 'in', ids)
      .where((row) =>
        row.or([row('revokedAt', 'is not', null), row('tokens.generation', '!=', row.ref('directors.generation'))]),
      )
      .execute();
    return rows.map(({ id }) => id);
  }

  async markUsed(id: string): Promise<void> {
    await this.#sql.updateTable('tokens').set({ lastUsedAt: Date.now() }).where('id', '=', id).execute();
  }
}

function deed(action: string, token: Pick<Token, 'id' | 'directorId' | 'client' | 'instanceId' | 'scopes'>): Deed {
  const { id, directorId, client, instanceId, scopes } = token;
  return { action, subject: directorId, detail: { tokenId: id, client: client ?? undefined, instanceId, scopes } };
}

function toToken(row: Omit<Selectable<Tables['tokens']>, 'digest'>): Token {
  const { id, directorId, client, generation, instanceId, expiresAt, revokedAt, lastUsedAt, createdAt } = row;
  const scopes = JSON.parse(row.scopes) as string[];
  return { id, directorId, client, generation, instanceId, scopes, expiresAt, revokedAt, lastUsedAt, createdAt };
}
