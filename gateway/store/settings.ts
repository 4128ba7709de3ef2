import { randomBytes } from 'node:crypto';
import type { SchemaModule } from 'kysely';
import type { Sql } from './schema.ts';

export type SettingName = 'publicUrl' | 'listenUrl';

export function secretsTable(schema: SchemaModule) {
  return schema
    .createTable('secrets')
    .addColumn('name', 'text', (column) => column.notNull().primaryKey())
    .addColumn('hex', 'text', (column) => column.notNull());
}

/** Single values that every replica must agree on. */
export class Settings {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async get(name: SettingName): Promise<string | undefined> {
    const row = await this.#sql.selectFrom('settings').select('value').where('name', '=', name).executeTakeFirst();
    return row?.value;
  }

  async set(name: SettingName, value: string): Promise<void> {
    await this.#sql
      .insertInto('settings')
      .values({ name, value })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
      .execute();
  }

  /** 32 random bytes, made by whoever asks first and the same for everyone after. */
  async secret(name: string): Promise<Buffer> {
    await this.#sql
      .insertInto('secrets')
      .values({ name, hex: randomBytes(32).toString('hex') })
      .onConflict((conflict) => conflict.column('name').doNothing())
      .execute();
    const { hex } = await this.#sql
      .selectFrom('secrets')
      .select('hex')
      .where('name', '=', name)
      .executeTakeFirstOrThrow();
    return Buffer.from(hex, 'hex');
  }
}
