import { copyFileSync, existsSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { DUMP_FILE, flush, type Label, LABEL_FILE, pack, PLAIN_FILES, SQLITE_FILES, withStaging } from './archive.ts';
import { dumpDatabase } from './postgres.ts';

export interface BackupOptions {
  dir: string;
  dev: boolean;
  database: string | undefined;
  out: string;
}

/** Copies a data folder whose servers may be running. `out` appears whole or not at all. */
export async function backUp({ dir, dev, database, out }: BackupOptions): Promise<Label> {
  if (existsSync(out)) throw new Failure(`${out} exists, and a backup replaces nothing. Give --out a new file's name.`);
  if (!existsSync(dirname(out))) throw new Failure(`There is no folder ${dirname(out)}. Create it, or change --out.`);
  const has = (name: string): boolean => existsSync(join(dir, name));
  const [stores, plain] = [SQLITE_FILES.filter(has), PLAIN_FILES.filter(has)];
  const storeIsElsewhere = has(DATA_FILES.gatewayConfig) && !has(DATA_FILES.gateway);
  if (database === undefined && (stores.length === 0 || storeIsElsewhere)) {
    throw new Failure(
      `${dir} has ${storeIsElsewhere ? "a gateway's settings but not its store" : 'no instance or gateway'}. ` +
        "Name the data folder with --dir, and a gateway's PostgreSQL database with --database.",
    );
  }
  const dumps = database === undefined ? [] : ([DUMP_FILE] as const);
  const label: Label = { format: 1, at: new Date().toISOString(), dev, files: [...stores, ...plain, ...dumps] };

  return withStaging(dirname(out), async (staging) => {
    // A gateway in the same folder goes before its instance, so that it has witnessed nothing that the copy lacks.
    if (database !== undefined) await dumpDatabase(database, join(staging, DUMP_FILE));
    for (const name of stores.toReversed()) snapshot(join(dir, name), join(staging, name));
    for (const name of plain) copyFileSync(join(dir, name), join(staging, name));
    writeFileSync(join(staging, LABEL_FILE), JSON.stringify(label));
    const archive = join(staging, 'archive');
    await pack(staging, label, archive);
    renameSync(archive, out);
    flush(dirname(out));
    return label;
  });
}

/** One read transaction, which neither waits for the writer nor holds it up. */
function snapshot(file: string, copy: string): void {
  let db: Sqlite.Database | undefined;
  try {
    db = new Sqlite(file, { readonly: true });
    db.prepare('VACUUM INTO ?').run(copy);
  } catch (error) {
    throw new Failure(`Cannot copy ${file}: ${describeError(error)}. Check that you own it, and that --out has room.`);
  } finally {
    db?.close();
  }
}
