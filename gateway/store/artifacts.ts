import type { Kysely, SchemaModule } from 'kysely';
import { digestOf } from './identifiers.ts';

/** Expired rows are invisible at once, and are deleted by a write at most this often. */
const SWEEP_MS = 60_000;

export interface ArtifactTables {
  artifacts: { kind: string; digest: string; payload: string; expiresAt: number };
}

/** The gateway's store has this table, and so has a separate broker's. */
export function artifactsTable(schema: SchemaModule) {
  return schema
    .createTable('artifacts')
    .addColumn('kind', 'text', (column) => column.notNull())
    .addColumn('digest', 'text', (column) => column.notNull())
    .addColumn('payload', 'text', (column) => column.notNull())
    .addColumn('expiresAt', 'bigint', (column) => column.notNull())
    .addPrimaryKeyConstraint('artifactsByName', ['kind', 'digest']);
}

/** JSON values that expire: sessions, codes, clients, refresh tokens. An id may be a secret: only its digest is kept. */
export class Artifacts<Tables extends ArtifactTables = ArtifactTables> {
  readonly #sql: Kysely<ArtifactTables>;
  #sweptAt = 0;

  constructor(sql: Kysely<Tables>) {
    this.#sql = sql as unknown as Kysely<ArtifactTables>;
  }

  async put(kind: string, id: string, payload: unknown, ttlSeconds: number): Promise<void> {
    await this.#write(kind, id, payload, ttlSeconds, Number.MAX_SAFE_INTEGER);
  }

  /** Puts the value unless one is there. Of several processes that race, exactly one is told true. */
  add(kind: string, id: string, payload: unknown, ttlSeconds: number): Promise<boolean> {
    return this.#write(kind, id, payload, ttlSeconds, Date.now());
  }

  async get<Payload = unknown>(kind: string, id: string): Promise<Payload | undefined> {
    const query = this.#sql.selectFrom('artifacts').selectAll();
    return living(await query.where('kind', '=', kind).where('digest', '=', digestOf(id)).executeTakeFirst());
  }

  /** Gets and deletes. Of several processes that race, at most one gets the value. */
  async take<Payload = unknown>(kind: string, id: string): Promise<Payload | undefined> {
    const query = this.#sql.deleteFrom('artifacts').returningAll();
    return living(await query.where('kind', '=', kind).where('digest', '=', digestOf(id)).executeTakeFirst());
  }

  async delete(kind: string, id: string): Promise<void> {
    await this.take(kind, id);
  }

  async count(kind: string): Promise<number> {
    const { count } = await this.#sql
      .selectFrom('artifacts')
      .select(({ fn }) => fn.countAll<number>().as('count'))
      .where('kind', '=', kind)
      .where('expiresAt', '>', Date.now())
      .executeTakeFirstOrThrow();
    return count;
  }

  /** Replaces only a row that expires by `replacesUntil`, and says whether it wrote. */
  async #write(kind: string, id: string, payload: unknown, ttlSeconds: number, replacesUntil: number) {
    const now = Date.now();
    if (now - this.#sweptAt > SWEEP_MS) {
      this.#sweptAt = now;
      await this.#sql.deleteFrom('artifacts').where('expiresAt', '<=', now).execute();
    }
    const content = { payload: JSON.stringify(payload), expiresAt: Math.round(now + ttlSeconds * 1000) };
    const written = await this.#sql
      .insertInto('artifacts')
      .values({ kind, digest: digestOf(id), ...content })
      .onConflict((conflict) =>
        conflict.columns(['kind', 'digest']).doUpdateSet(content).where('artifacts.expiresAt', '<=', replacesUntil),
      )
      .returning('kind')
      .executeTakeFirst();
    return written !== undefined;
  }
}

function living<Payload>(row: ArtifactTables['artifacts'] | undefined): Payload | undefined {
  return row && row.expiresAt > Date.now() ? (JSON.parse(row.payload) as Payload) : undefined;
}
