import { existsSync, writeFileSync } from 'node:fs';
import Sqlite, { type Database } from 'better-sqlite3';
import { INSTANCE_FORMAT_VERSION } from '../contracts/data-files.ts';
import { Failure } from '../contracts/failure.ts';
import { JOURNAL_SCHEMA } from './schema.ts';

/** Opens the file for its one writer, creating and migrating it as needed. If `use` throws, the file is closed. */
export function openForWriting<T>(file: string, migrations: readonly string[], use: (db: Database) => T): T {
  // SQLite would create it readable by all. Its -wal and -shm files take this file's mode.
  if (!existsSync(file)) writeFileSync(file, '', { flag: 'a', mode: 0o600 });
  const [first = '', ...later] = migrations;
  const steps = [JOURNAL_SCHEMA + first, ...later];
  return open(file, {}, (db) => {
    const version = formatVersion(db, steps.length);
    if (version === 0 && db.prepare('SELECT 1 FROM sqlite_schema').get()) throw notAJournal(file);
    db.pragma('journal_mode = WAL');
    db.pragma('synchronous = FULL');
    // Always on: rows that merely move between pages would otherwise leave copies for a later delete to miss.
    db.pragma('secure_delete = ON');
    // Each work of a batch has a savepoint, whose undo pages would otherwise spill to a temporary file.
    db.pragma('temp_store = MEMORY');
    const migrate = db.transaction(() => {
      for (const step of steps.slice(version)) db.exec(step);
      db.pragma(`user_version = ${steps.length}`);
    });
    if (version < steps.length) migrate.immediate();
    return use(db);
  });
}

/** Opens the file read-only, which neither waits for the writer nor holds it up. If `use` throws, the file is closed. */
export function openForReading<T>(file: string, use: (db: Database) => T): T {
  if (!existsSync(file)) throw new Failure(`There is no journal at ${file}. Check the path.`);
  return open(file, { readonly: true }, (db) => {
    if (formatVersion(db, INSTANCE_FORMAT_VERSION) === 0) throw notAJournal(file);
    return use(db);
  });
}

/** Turns SQLite's complaints about the file itself into a `Failure`, and returns any other error as it is. */
export function explainFileError(file: string, error: unknown): unknown {
  if (!(error instanceof Sqlite.SqliteError)) return error;
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(error.code) || /^no such (table|column)/.test(error.message)) {
    return new Failure(`${file} is damaged, or is not a journal (${error.message}). Restore it from a backup.`);
  }
  if (/^SQLITE_(CANTOPEN|READONLY)/.test(error.code)) {
    return new Failure(`Cannot open ${file} (${error.message}). Run as the user who owns it and its folder.`);
  }
  return error;
}

function open<T>(file: string, options: Sqlite.Options, use: (db: Database) => T): T {
  let db: Database | undefined;
  try {
    db = new Sqlite(file, options);
    return use(db);
  } catch (error) {
    db?.close();
    throw explainFileError(file, error);
  }
}

function formatVersion(db: Database, newestKnown: number): number {
  const version = Number(db.pragma('user_version', { simple: true }));
  if (version < 0) throw notAJournal(db.name);
  if (version <= newestKnown) return version;
  throw new Failure(
    `${db.name} has format version ${version}, and this Postern knows up to ${newestKnown}. Upgrade Postern.`,
  );
}

function notAJournal(file: string): Failure {
  return new Failure(`${file} holds no journal. Check the path, or restore the file from a backup.`);
}
