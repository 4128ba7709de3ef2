/* A backup is a gzipped tar file of a data folder's files, side by side, and a label. */
import { chmodSync, closeSync, existsSync, fsyncSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { create, extract } from 'tar';
import { z } from 'zod';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError, Failure } from '../../contracts/failure.ts';

export const LABEL_FILE = 'backup.json';
export const DUMP_FILE = 'gateway.pgdump';

export const SQLITE_FILES = [DATA_FILES.instance, DATA_FILES.gateway, DATA_FILES.broker] as const;
export const PLAIN_FILES = [
  DATA_FILES.enrolment,
  DATA_FILES.instanceConfig,
  DATA_FILES.gatewayConfig,
  DATA_FILES.devToken,
] as const;

export const Label = z.object({
  format: z.literal(1),
  at: z.iso.datetime(),
  /** It is of the folder that `postern dev` keeps inside the data folder. */
  dev: z.boolean(),
  files: z.array(z.enum([...SQLITE_FILES, ...PLAIN_FILES, DUMP_FILE])).min(1),
});
export type Label = z.infer<typeof Label>;

/** Lends `use` a private folder inside `parent`, from which files can be renamed into place. */
export async function withStaging<Value>(parent: string, use: (staging: string) => Promise<Value>): Promise<Value> {
  const staging = mkdtempSync(join(parent, '.postern-staging-'));
  try {
    return await use(staging);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/** Packs the label and its files, which are in `staging`. */
export async function pack(staging: string, { files }: Label, archive: string): Promise<void> {
  const names = [LABEL_FILE, ...files];
  for (const name of names) chmodSync(join(staging, name), 0o600);
  await create({ file: archive, cwd: staging, gzip: { level: 1 }, mode: 0o600, strict: true }, names);
  flush(archive);
}

/** Takes only ordinary files with the names that a backup has, whatever else the archive holds. */
export async function unpack(archive: string, staging: string): Promise<Label> {
  const known = new Set<string>([LABEL_FILE, ...Label.shape.files.element.options]);
  try {
    await extract({
      file: archive,
      cwd: staging,
      strict: true,
      preserveOwner: false,
      // A database that is mostly free pages packs far smaller than the default allows.
      maxDecompressionRatio: Infinity,
      filter: (name, entry) => known.has(name) && 'type' in entry && entry.type === 'File',
    });
    const label = Label.safeParse(JSON.parse(readFileSync(join(staging, LABEL_FILE), 'utf8'))).data;
    if (!label) throw new Error('its label is damaged, or from a newer Postern');
    for (const name of label.files) {
      if (!existsSync(join(staging, name))) throw new Error(`it lacks ${name}`);
      chmodSync(join(staging, name), 0o600);
    }
    return label;
  } catch (error) {
    throw new Failure(`Cannot read ${archive} (${describeError(error)}). Give a whole file from "postern backup".`);
  }
}

/** Returns once a file, or a folder's list of names, is on disk. */
export function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
