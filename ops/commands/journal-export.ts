import { createWriteStream, existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Entry } from '../../contracts/entry.ts';
import { Failure } from '../../contracts/failure.ts';
import { findEnrolment, readEnrolment } from '../../instance-agent/link/enrolment.ts';
import type { OnProgress } from '../../journal/verify.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';
import { csvFormat } from './journal-csv.ts';
import { withProgress } from './journal-progress.ts';
import { beginProof, proofBeside } from './journal-proof.ts';
import { type SelectionOptions, withSelection } from './journal-selection.ts';

/** Entries held in memory for one write. */
const ENTRIES_PER_WRITE = 64;

const JSON_LINES = {
  head: '',
  lines: (entries: Entry[]) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''),
};

type ExportOptions = SelectionOptions & { format: 'jsonl' | 'csv'; out?: string; proof?: string };

export function exportJournal(options: ExportOptions): Promise<void> {
  const { out } = options;
  const dir = instanceFolder(options);
  const proofFile = options.proof ?? defaultProof(options, dir);
  for (const file of [out, proofFile]) if (file !== undefined) refuseOwnFile(file, dir);
  return withSelection(options, async (reader, filter) => {
    const { head, lines } = options.format === 'csv' ? csvFormat(reader) : JSON_LINES;
    const lastSeq = reader.tree.lastSeq();
    const proof =
      proofFile === undefined ? undefined : await beginProof(proofFile, reader.tree, lastSeq, readEnrolment(dir));
    let entries = 0;
    function* chunks(onProgress?: OnProgress): Generator<string> {
      yield head;
      const batch: Entry[] = [];
      for (const entry of reader.entries(filter, 0, lastSeq)) {
        entries++;
        proof?.include(entry.seq);
        if (batch.push(entry) < ENTRIES_PER_WRITE) continue;
        onProgress?.(entry.seq, lastSeq);
        yield lines(batch.splice(0));
      }
      yield lines(batch);
    }
    const target = out === undefined ? process.stdout : createWriteStream(out, { mode: 0o600 });
    const write = (onProgress?: OnProgress) => pipeline(chunks(onProgress), target, { end: out !== undefined });
    // A bar would be drawn through the entries.
    await (out === undefined && process.stdout.isTTY ? write() : withProgress('Exporting', write));
    proof?.end();
    if (out === undefined) return;
    const kept = proof ? [`Keep ${proofFile} with it, for "postern journal verify --file".`] : [];
    print(options, { file: out, entries, proof: proofFile }, `Entries written to ${out}: ${entries}.`, ...kept);
  });
}

/** Beside an export that is an ordinary file, if the folder has a key to sign with. */
function defaultProof({ format, out }: ExportOptions, dir: string): string | undefined {
  if (format !== 'jsonl' || out === undefined || !findEnrolment(dir)) return undefined;
  return existsSync(out) && !statSync(out).isFile() ? undefined : proofBeside(out);
}

function refuseOwnFile(out: string, folder: string): void {
  if (!existsSync(out)) return;
  const file = realpathSync(out);
  const isOwn = Object.values(DATA_FILES).some((name) => basename(file).startsWith(name));
  if (!isOwn || dirname(file) !== realpathSync(folder)) return;
  throw new Failure(`${out} is one of the instance's own files. Give --out another name.`);
}
