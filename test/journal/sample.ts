import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Actor, Entry, EntryDraft } from '../../contracts/entry.ts';
import { Journal, type JournalOptions } from '../../journal/journal.ts';
import { onCleanUp, tempFolder } from '../harness/scratch.ts';

export const ada: Actor = { id: 'p_ada', name: 'Ada', role: 'manager' };
export const emile: Actor = { id: 'p_emile', name: 'Émile', role: 'editor' };

export function draft(fields: Partial<EntryDraft> = {}): EntryDraft {
  return { type: 'call.started', actor: ada, via: { kind: 'remote' }, data: {}, ...fields };
}

export function newFile(): string {
  return join(tempFolder(), DATA_FILES.instance);
}

export function openJournal(file = newFile(), options: Partial<JournalOptions> = {}): Journal {
  const journal = Journal.open(file, { migrations: [], projections: [], ...options });
  onCleanUp(() => journal.close());
  return journal;
}

export function appendAll(journal: Journal, drafts: readonly EntryDraft[]): Promise<Entry[]> {
  return journal.commit((tx) => drafts.map((each) => tx.append(each)));
}

/** A closed journal with this many entries. */
export async function fileWith(count: number): Promise<string> {
  const journal = openJournal();
  await appendAll(journal, Array<EntryDraft>(count).fill(draft()));
  journal.close();
  return journal.db.name;
}

/** Changes the file as someone with an SQLite shell would. */
export function tamper(file: string, sql: string): void {
  new Sqlite(file).unsafeMode().exec(sql).close();
}
