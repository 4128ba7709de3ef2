import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { DATA_FILES } from '../contracts/data-files.ts';

export interface WriterLock {
  release(): void;
}

/**
 * Makes this process the one writer of a data folder, or returns nothing if another is after `waitMs`.
 * The lock is SQLite's on an empty file, so the system releases it however the process ends.
 */
export function takeWriterLock(dir: string, waitMs = 0): WriterLock | undefined {
  const file = join(dir, DATA_FILES.lock);
  if (!existsSync(file)) closeSync(openSync(file, 'a', 0o600));
  const db = new Database(file, { timeout: waitMs });
  try {
    db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
