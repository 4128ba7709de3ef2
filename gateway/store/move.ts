import type Sqlite from 'better-sqlite3';
import { type Kysely, sql } from 'kysely';
import { describeError, Failure } from '../../contracts/failure.ts';
import { type Actor, Audit } from './audit.ts';
import { connectTo, migrate } from './database.ts';
import { MIGRATIONS } from './migrations.ts';
import { postgresEngine } from './postgres.ts';
import { openAlone } from './sqlite.ts';

/** One insert stays well within PostgreSQL's 65,535 parameters and the store's statement timeout. */
const BATCH_VALUES = 10_000;
const BATCH_CHARACTERS = 4 * 1024 * 1024;

/** The migrations fill this table themselves. */
const FORMATS = 'formats';

type Row = Record<string, unknown>;
/** Tables and columns under their names in SQL, whatever they are. */
type AnyTables = Kysely<Record<string, Row>>;

/**
 * Copies every table of the SQLite store `file` into the empty PostgreSQL database at `url`, all or nothing, and
 * changes no row of the source. Resolves with the number of rows in each table.
 */
export async function moveToPostgres(file: string, url: string, actor: Actor): Promise<Record<string, number>> {
  const engine = postgresEngine(url, '--to');
  const source = openAlone(file);
  if (!source) {
    throw new Failure(`${file} is in use, and whatever is written to it now would be lost. Stop the gateway first.`);
  }
  const target = connectTo(engine);
  try {
    checkFormat(source);
    return await target.transaction().execute(async (transaction) => {
      await migrate(transaction, engine, 'gateway', MIGRATIONS);
      const tables = transaction.withoutPlugins() as unknown as AnyTables;
      await claimEmpty(tables, engine.place);
      const rows: Record<string, number> = {};
      for (const table of parentsFirst(source)) rows[table] = await copy(table, source, tables);
      await new Audit(transaction, actor).record({ action: 'store.moved', subject: 'gateway', detail: { rows } });
      return rows;
    });
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(
      `Cannot move the store to ${engine.place}: ${describeError(error)}. The source is unchanged. ${engine.remedy}`,
    );
  } finally {
    source.close();
    await target.destroy();
  }
}

function checkFormat(source: Sqlite.Database): void {
  const format = source.prepare<[], number>(`select count(*) from ${FORMATS}`).pluck().get();
  if (format === MIGRATIONS.length) return;
  throw new Failure(
    `The store has format ${format}, and this Postern moves format ${MIGRATIONS.length}. ` +
      'Use the Postern that last ran on it, or upgrade the gateway first.',
  );
}

/** The locks last until the commit, so a replica that already runs on the target cannot write in between. */
async function claimEmpty(target: AnyTables, place: string): Promise<void> {
  const { rows } = await sql<{ name: string }>`
    select tablename as name from pg_tables where schemaname = current_schema() and tablename <> ${FORMATS}
  `.execute(target);
  for (const { name } of rows) {
    await sql`lock table ${sql.id(name)} in exclusive mode`.execute(target);
    const found = await sql`select 1 from ${sql.id(name)} limit 1`.execute(target);
    if (found.rows.length === 0) continue;
    throw new Failure(`${place} already holds data, in the table ${name}. Create an empty database for the move.`);
  }
}

/** The tables that the file itself lists, each after those that it refers to. */
function parentsFirst(source: Sqlite.Database): string[] {
  const all = source.prepare<[], string>("select name from sqlite_schema where type = 'table'").pluck();
  const parentsOf = source.prepare<[string], string>('select "table" from pragma_foreign_key_list(?)').pluck();
  const seen = new Set([FORMATS]);
  const withParents = (table: string): string[] => {
    if (seen.has(table) || table.startsWith('sqlite_')) return [];
    seen.add(table);
    return [...parentsOf.all(table).flatMap(withParents), table];
  };
  return all.all().flatMap(withParents);
}

async function copy(table: string, source: Sqlite.Database, target: AnyTables): Promise<number> {
  let copied = 0;
  const rows = source.prepare<[], Row>(`select * from "${table.replaceAll('"', '""')}"`).iterate();
  for (const batch of inBatches(rows)) {
    await target.insertInto(table).values(batch).execute();
    copied += batch.length;
  }
  return copied;
}

function* inBatches(rows: Iterable<Row>): Generator<Row[]> {
  let batch: Row[] = [];
  let characters = 0;
  for (const row of rows) {
    const values = Object.values(row);
    batch.push(row);
    for (const value of values) if (typeof value === 'string') characters += value.length;
    if (batch.length * values.length < BATCH_VALUES && characters < BATCH_CHARACTERS) continue;
    yield batch;
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
