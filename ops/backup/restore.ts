import { existsSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { openAlone } from '../../gateway/store/sqlite.ts';
import { openInstance } from '../../instance-agent/instance.ts';
import { markRestored } from '../../instance-agent/witness/history.ts';
import { takeWriterLock } from '../../instance-agent/writer-lock.ts';
import { verifyJournal } from '../../journal/verify.ts';
import { DUMP_FILE, flush, type Label, unpack, withStaging } from './archive.ts';
import { loadDatabase } from './postgres.ts';

/** SQLite would apply an old store's write-ahead log to the new one. */
const COMPANIONS = ['', '-wal', '-shm', '-journal'];

export interface RestoreOptions {
  archive: string;
  dataDir: string;
  devDir: string;
  database: string | undefined;
}

export interface Restored extends Pick<Label, 'at' | 'files'> {
  dir: string;
  /** The folder that now holds what was replaced, if anything was. */
  replaced: string | null;
  /** How many operations were open in the backup. */
  interrupted: number;
}

/** Nothing in the folder is touched until the backup has been unpacked and checked, and nothing is deleted. */
export function restore({ archive, dataDir, devDir, database }: RestoreOptions): Promise<Restored> {
  if (!existsSync(archive)) throw new Failure(`There is no backup at ${archive}. Check the path.`);
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  return withStaging(dataDir, async (staging) => {
    const { at, dev, files } = await unpack(archive, staging);
    if (files.includes(DUMP_FILE) !== (database !== undefined)) {
      throw new Failure(
        database === undefined
          ? 'The backup is of a gateway on PostgreSQL. Create an empty database, and name it with --database.'
          : 'The backup holds no PostgreSQL database. Leave out --database.',
      );
    }
    const interrupted = files.includes(DATA_FILES.instance) ? await prepareInstance(staging, at) : 0;

    const dir = dev ? devDir : dataDir;
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const lock = takeWriterLock(dir);
    if (!lock) throw new Failure(`An agent is running in ${dir}. Stop it, then restore.`);
    try {
      for (const name of [DATA_FILES.gateway, DATA_FILES.broker]) refuseOpenStore(join(dir, name));
      if (database !== undefined) await loadDatabase(database, join(staging, DUMP_FILE));
      const replaced = swapIn(
        staging,
        dir,
        files.filter((name) => name !== DUMP_FILE),
      );
      return { at, files, dir, replaced, interrupted };
    } finally {
      lock.release();
    }
  });
}

async function prepareInstance(staging: string, backupAt: string): Promise<number> {
  const verdict = verifyJournal(join(staging, DATA_FILES.instance));
  if (!verdict.ok) throw new Failure(`The journal in the backup is damaged. ${verdict.problem} Use an earlier backup.`);
  const instance = openInstance(staging);
  if (!instance) throw new Error(`Another process holds ${staging}.`);
  return markRestored(instance, backupAt).finally(() => instance.close());
}

function refuseOpenStore(file: string): void {
  if (!existsSync(file)) return;
  try {
    const store = openAlone(file);
    if (!store) throw new Failure(`A server is using ${file}. Stop it, then restore.`);
    store.close();
  } catch (error) {
    // A damaged store is what a restore is for.
    if (!(error instanceof Sqlite.SqliteError && /^SQLITE_(NOTADB|CORRUPT)/.test(error.code))) throw error;
  }
}

function swapIn(staging: string, dir: string, names: string[]): string | null {
  const present = names
    .flatMap((name) => COMPANIONS.map((end) => name + end))
    .filter((name) => existsSync(join(dir, name)));
  const replaced =
    present.length === 0 ? null : mkdtempSync(join(dir, `replaced-${new Date().toISOString().slice(0, 10)}-`));
  for (const name of names) flush(join(staging, name));
  if (replaced !== null) {
    for (const name of present) renameSync(join(dir, name), join(replaced, name));
    flush(replaced);
  }
  for (const name of names) renameSync(join(staging, name), join(dir, name));
  flush(dir);
  return replaced;
}
