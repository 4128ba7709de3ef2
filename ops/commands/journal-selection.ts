import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { type EntryFilter, JournalReader } from '../../journal/reader.ts';
import type { CommonOptions } from '../cli/command.ts';
import { instanceFolder } from './data-folder.ts';

export type SelectionOptions = CommonOptions & Omit<EntryFilter, 'actorId'>;

/** Opens the journal read-only for the length of `use`, and turns the options into a filter. */
export async function withSelection(
  options: SelectionOptions,
  use: (reader: JournalReader, filter: EntryFilter) => Promise<void>,
): Promise<void> {
  const reader = JournalReader.open(join(instanceFolder(options), DATA_FILES.instance));
  try {
    const { actor, type, tool, since, until } = options;
    await use(reader, { ...(actor === undefined ? {} : actorFilter(reader, actor)), type, tool, since, until });
  } finally {
    reader.close();
  }
}

/** Only ids are indexed, so this finds the id where it can. Email addresses are kept beside the log. */
function actorFilter(reader: JournalReader, actor: string): EntryFilter {
  if (actor.includes('@')) {
    const byEmail = 'SELECT person_id FROM contacts WHERE email = ? COLLATE NOCASE';
    const actorId = reader.db.prepare<[string], string>(byEmail).pluck().get(actor);
    if (actorId !== undefined) return { actorId };
  }
  const ids = new Set<string>();
  for (const { data } of reader.entries({ type: 'person' })) {
    const handles = [data.personId, data.name].map((handle) => String(handle).toLowerCase());
    if (typeof data.personId === 'string' && handles.includes(actor.toLowerCase())) ids.add(data.personId);
  }
  const [actorId] = ids;
  return ids.size === 1 ? { actor, actorId } : { actor };
}
