import { digestOf } from './identifiers.ts';
import type { Sql } from './schema.ts';

/** `burst` attempts at once, and then one every `everyMs`. */
export interface Allowance {
  key: string;
  burst: number;
  everyMs: number;
}

/**
 * Counts attempts for all replicas. A key's row holds the time at which its whole allowance is back. Only a digest of
 * the key is stored, since people do type their password where the login goes.
 */
export class Attempts {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** One statement, so attempts in parallel cannot overdraw. One that is refused costs nothing. */
  async take({ key, burst, everyMs }: Allowance): Promise<boolean> {
    const now = Date.now();
    const taken = await this.#sql
      .insertInto('attempts')
      .values({ key: digestOf(key), until: now + everyMs })
      .onConflict((conflict) =>
        conflict
          .column('key')
          .doUpdateSet((row) => ({
            until: row
              .case()
              .when('attempts.until', '>', now)
              .then(row('attempts.until', '+', everyMs))
              .else(row.ref('excluded.until'))
              .end(),
          }))
          .where('attempts.until', '<=', now + (burst - 1) * everyMs),
      )
      .returning('key')
      .executeTakeFirst();
    return taken !== undefined;
  }

  async giveBack({ key, everyMs }: Allowance): Promise<void> {
    await this.#sql
      .updateTable('attempts')
      .set((row) => ({ until: row('until', '-', everyMs) }))
      .where('key', '=', digestOf(key))
      .execute();
  }

  async remember(key: string, forMs: number): Promise<void> {
    const until = Date.now() + forMs;
    await this.#sql
      .insertInto('attempts')
      .values({ key: digestOf(key), until })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ until }))
      .execute();
  }

  async remembers(key: string): Promise<boolean> {
    const query = this.#sql.selectFrom('attempts').select('until').where('key', '=', digestOf(key));
    return ((await query.executeTakeFirst())?.until ?? 0) > Date.now();
  }
}
