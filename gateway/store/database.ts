import { CamelCasePlugin, Kysely, type SchemaModule } from 'kysely';
import { describeError, Failure } from '../../contracts/failure.ts';
import { postgresEngine } from './postgres.ts';
import type { Engine, Sql, Tables } from './schema.ts';
import { sqliteEngine } from './sqlite.ts';

/** A store's format is the number of these that it has had. */
export type Migration = (schema: SchemaModule) => Promise<void>;

interface Place {
  owner: 'gateway' | 'broker';
  /** The SQLite file, used unless `database` names a PostgreSQL database. */
  file: string;
  database: string | undefined;
}

/** Opens a store and brings it to the current format. */
export async function openDatabase({ owner, file, database }: Place, migrations: Migration[]): Promise<Sql> {
  const engine = database === undefined ? sqliteEngine(file) : postgresEngine(database);
  const sql = connectTo(engine);
  try {
    await sql.transaction().execute((transaction) => migrate(transaction, engine, owner, migrations));
    return sql;
  } catch (error) {
    await sql.destroy();
    if (error instanceof Failure) throw error;
    throw new Failure(`Cannot open the ${owner}'s store at ${engine.place}: ${describeError(error)}. ${engine.remedy}`);
  }
}

export function connectTo({ dialect }: Engine): Sql {
  return new Kysely<Tables>({ dialect, plugins: [new CamelCasePlugin()] });
}

/** Any number of processes may call it at once, each in a transaction of its own. */
export async function migrate(
  transaction: Sql,
  engine: Engine,
  owner: Place['owner'],
  migrations: Migration[],
): Promise<void> {
  await engine.lockMigrations(transaction);
  await transaction.schema
    .createTable('formats')
    .ifNotExists()
    .addColumn('version', 'bigint', (column) => column.notNull().primaryKey())
    .execute();
  const { length: format } = await transaction.selectFrom('formats').select('version').execute();
  if (format > migrations.length) {
    throw new Failure(
      `The ${owner}'s store has format ${format}, and this Postern reads up to ${migrations.length}. ` +
        'Upgrade Postern, or restore a backup from before the newer one ran.',
    );
  }
  for (const [index, migration] of migrations.entries()) {
    if (index < format) continue;
    await migration(transaction.schema);
    await transaction
      .insertInto('formats')
      .values({ version: index + 1 })
      .execute();
  }
}
