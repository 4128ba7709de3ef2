import { once } from 'node:events';
import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Entry } from '../../contracts/entry.ts';
import { type EntryFilter, JournalReader } from '../../journal/reader.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

type ListOptions = CommonOptions & Omit<EntryFilter, 'actorId'>;

export async function listJournal(options: ListOptions): Promise<void> {
  const reader = JournalReader.open(join(instanceFolder(options), DATA_FILES.instance));
  try {
    const { actor, type, tool, since, until } = options;
    let found = false;
    for (const entry of reader.entries({ ...actorFilter(reader, actor), type, tool, since, until })) {
      found = true;
      print(options, entry, options.json ? '' : describeEntry(entry));
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    }
    if (!found && !options.json) print(options, null, 'No entries match.');
  } finally {
    reader.close();
  }
}

/** Email addresses are kept out of the log, so one is first looked up beside it. */
function actorFilter({ db }: JournalReader, actor: string | undefined): EntryFilter {
  if (!actor?.includes('@')) return { actor };
  const byEmail = db.prepare<[string], string>('SELECT person_id FROM contacts WHERE email = ? COLLATE NOCASE');
  const actorId = byEmail.pluck().get(actor);
  return actorId === undefined ? { actor } : { actorId };
}

/** Columns have fixed widths, since lines are printed before the longest is known. */
function describeEntry({ seq, at, actor, via, type, data }: Entry): string {
  const details = [data.tool, data.status, data.summary]
    .filter((detail) => detail !== undefined && detail !== null && detail !== '')
    .map((detail) => (typeof detail === 'string' ? detail : JSON.stringify(detail)));
  const who = actor?.name ?? '-';
  const how = via.client ? `${via.kind} (${via.client})` : via.kind;
  return [String(seq).padStart(6), at, who.padEnd(14), how.padEnd(20), type.padEnd(14), ...details]
    .join('  ')
    .trimEnd();
}
