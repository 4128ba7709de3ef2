import { isDeepStrictEqual } from 'node:util';
import Sqlite, { type Database } from 'better-sqlite3';
import type { Entry } from '../contracts/entry.ts';
import { describeError } from '../contracts/failure.ts';
import type { JournalOptions } from './journal.ts';
import { JOURNAL_SCHEMA } from './schema.ts';

/** The derived tables as the entries alone would have them, in a scratch database. */
export class Replay {
  /** Without a name, SQLite spills to a private file that it has already unlinked. */
  readonly #scratch = new Sqlite('');
  readonly #projections: readonly ((entry: Entry) => void)[];
  readonly #tables: readonly string[];
  #failure: string | undefined;

  constructor({ migrations, projections }: JournalOptions) {
    this.#scratch.exec(`${JOURNAL_SCHEMA} ${migrations.join('\n')}; BEGIN`);
    this.#projections = projections.map((projection) => projection.prepare(this.#scratch));
    this.#tables = projections.flatMap(({ tables }) => tables);
  }

  /** An entry that cannot be applied is reported by `differenceFrom`, so that damage to the log is named first. */
  readonly apply = (body: Buffer): void => {
    if (this.#failure !== undefined) return;
    try {
      const entry = JSON.parse(body.toString()) as Entry;
      for (const apply of this.#projections) apply(entry);
    } catch (error) {
      if (error instanceof Sqlite.SqliteError && /^SQLITE_(FULL|IOERR|CANTOPEN)/.test(error.code)) throw error;
      this.#failure = `The entries cannot be replayed: ${describeError(error)}.`;
    }
  };

  /** A sentence about the first table of `db` that differs. It holds one row of each side in memory. */
  differenceFrom(db: Database): string | undefined {
    if (this.#failure !== undefined) return this.#failure;
    const table = this.#tables.find((each) => !this.#agrees(db, each));
    return table && `The table "${table}" is not what the entries say: it was changed from outside.`;
  }

  close(): void {
    this.#scratch.close();
  }

  #agrees(db: Database, table: string): boolean {
    const query = this.#contentsQuery(db, table);
    const actual = db.prepare(query).raw().iterate();
    try {
      for (const row of this.#scratch.prepare(query).raw().iterate()) {
        if (!isDeepStrictEqual(row, actual.next().value)) return false;
      }
      return actual.next().done === true;
    } finally {
      actual.return?.();
    }
  }

  #contentsQuery(db: Database, table: string): string {
    const ask = (query: string) => this.#scratch.prepare<[string], string>(query).pluck().all(table);
    if (ask('SELECT type FROM pragma_table_list(?)').includes('virtual')) {
      // A full-text index keeps no text to compare, but can list each word that it would find, in order.
      const words = `temp.${table}_found`;
      const create = `CREATE VIRTUAL TABLE ${words} USING fts5vocab(main, ${table}, instance)`;
      for (const each of [db, this.#scratch]) each.exec(create);
      return `SELECT * FROM ${words}`;
    }
    const key = ask('SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk');
    return `SELECT * FROM ${table} ORDER BY ${key.join(', ') || 'rowid'}`;
  }
}
