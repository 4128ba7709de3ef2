import type { ColumnDefinitionBuilder as Column, SchemaModule } from 'kysely';
import { Failure } from '../../contracts/failure.ts';
import { keysTable } from './keys.ts';
import type { Engine, Sql } from './schema.ts';

/** A store's format is the number of these that it has had. */
const MIGRATIONS = [createTables];

/** Brings the store to the current format, all or nothing. Any number of processes may call it at once. */
export async function migrate(sql: Sql, engine: Engine): Promise<void> {
  await sql.transaction().execute(async (transaction) => {
    await engine.lockMigrations(transaction);
    await transaction.schema.createTable('formats').ifNotExists().addColumn('version', 'bigint', key).execute();
    const { length: format } = await transaction.selectFrom('formats').select('version').execute();
    if (format > MIGRATIONS.length) {
      throw new Failure(
        `The gateway's store has format ${format}, and this Postern reads up to ${MIGRATIONS.length}. ` +
          'Upgrade Postern, or restore a backup from before the newer one ran.',
      );
    }
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < format) continue;
      await migration(transaction.schema);
      await transaction
        .insertInto('formats')
        .values({ version: index + 1 })
        .execute();
    }
  });
}

const required = (column: Column) => column.notNull();
const key = (column: Column) => column.notNull().primaryKey();
const unique = (column: Column) => column.notNull().unique();
const counter = (column: Column) => column.notNull().defaultTo(0);
const director = (column: Column) => column.notNull().references('directors.id');
const goesWithInstance = (column: Column) => column.references('instances.id').onDelete('cascade');

async function createTables(schema: SchemaModule): Promise<void> {
  const statements = [
    schema.createTable('settings').addColumn('name', 'text', key).addColumn('value', 'text', required),
    schema.createTable('secrets').addColumn('name', 'text', key).addColumn('hex', 'text', required),

    schema
      .createTable('directors')
      .addColumn('id', 'text', key)
      .addColumn('email', 'text', (column) => column.unique())
      .addColumn('name', 'text', required)
      .addColumn('role', 'text', required)
      .addColumn('disabledAt', 'bigint')
      .addColumn('generation', 'bigint', counter)
      .addColumn('entitledUntil', 'bigint')
      .addColumn('maxInstances', 'bigint')
      .addColumn('callsPerSecond', 'bigint')
      .addColumn('createdAt', 'bigint', required),

    schema
      .createTable('instances')
      .addColumn('id', 'text', key)
      .addColumn('name', 'text', unique)
      .addColumn('ownerId', 'text', director)
      .addColumn('publicKey', 'text')
      .addColumn('joinDigest', 'text', unique)
      .addColumn('joinExpiresAt', 'bigint', required)
      .addColumn('joinUsedAt', 'bigint')
      .addColumn('manifestVersion', 'bigint', counter)
      .addColumn('epoch', 'bigint', counter)
      .addColumn('holder', 'text')
      .addColumn('boot', 'text')
      .addColumn('lastSeenAt', 'bigint')
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('instancesByOwner').on('instances').column('ownerId'),
    schema.createIndex('instancesByHolder').on('instances').column('holder'),

    schema
      .createTable('manifests')
      .addColumn('instanceId', 'text', (column) => goesWithInstance(key(column)))
      .addColumn('version', 'bigint', required)
      .addColumn('json', 'text', required),

    schema
      .createTable('tokens')
      .addColumn('id', 'text', key)
      .addColumn('digest', 'text', unique)
      .addColumn('directorId', 'text', director)
      .addColumn('generation', 'bigint', required)
      .addColumn('instanceId', 'text', goesWithInstance)
      .addColumn('scopes', 'text', required)
      .addColumn('expiresAt', 'bigint', required)
      .addColumn('revokedAt', 'bigint')
      .addColumn('lastUsedAt', 'bigint')
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('tokensByDirector').on('tokens').column('directorId'),
    schema.createIndex('tokensByInstance').on('tokens').column('instanceId'),

    keysTable(schema),
  ];
  for (const statement of statements) await statement.execute();
}
