import { existsSync, writeFileSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { CompiledQuery, type DatabaseConnection, SqliteDialect, SqliteDriver } from 'kysely';
import type { Engine } from './schema.ts';

/** A write waits this long for another process's, and then fails. */
const BUSY_TIMEOUT_MS = 5000;
const WAL_RETRY_MS = 10;

/**
 * Takes the write lock as a transaction begins. One that read first could not wait for the lock later: SQLite fails
 * it at once if another process has written since. A transaction must therefore await nothing but its own queries.
 */
class WriteLockingDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

export function sqliteEngine(file: string): Engine {
  const config = { database: () => openFile(file) };
  return {
    dialect: Object.assign(new SqliteDialect(config), { createDriver: () => new WriteLockingDriver(config) }),
    place: file,
    remedy: 'Check that it is a Postern store and that this user may write to it, or name another folder with --dir.',
    // Every transaction already holds the only write lock.
    lockMigrations: async () => {},
  };
}

/**
 * Opens a store for this process alone, or returns nothing if another has it open. In WAL mode even an idle connection
 * holds a shared lock, so the exclusive one proves that no server runs.
 */
export function openAlone(file: string): Sqlite.Database | undefined {
  const database = new Sqlite(file, { fileMustExist: true, timeout: 0 });
  try {
    database.pragma('locking_mode = EXCLUSIVE');
    return database.exec('begin exclusive');
  } catch (error) {
    database.close();
    if (error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY')) return undefined;
    throw error;
  }
}

async function openFile(file: string): Promise<Sqlite.Database> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  // SQLite gives its side files this mode too. An existing file is not touched: closing it would drop our locks on it.
  if (!existsSync(file)) writeFileSync(file, '', { flag: 'a', mode: 0o600 });
  const database = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
  try {
    await enterWalMode(database);
    // A revocation must survive a power cut.
    database.pragma('synchronous = FULL');
    database.pragma('foreign_keys = ON');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** The switch upgrades a read lock, so of two processes that open a new file together, one is refused without a wait. */
async function enterWalMode(database: Sqlite.Database): Promise<void> {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.pragma('journal_mode = WAL');
      return;
    } catch (error) {
      const busy = error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY');
      if (!busy || Date.now() > deadline) throw error;
      await sleep(WAL_RETRY_MS);
    }
  }
}
