import type { Database } from 'better-sqlite3';
import type { Entry } from '../contracts/entry.ts';
import { explainFileError, openForReading } from './file.ts';
import { BLOCK_ENTRIES, INDEXED } from './schema.ts';
import { type EntryFilter, EntrySearch } from './search.ts';
import { StoredTree } from './stored-tree.ts';

export type { EntryFilter };

/** Entries fetched under one read lock while streaming. More would hold more in memory, fewer would lock more often. */
const ENTRIES_PER_READ = 64;

export class JournalReader {
  /** Read-only. Needs no lock and works while the agent runs. A newer format is refused with a `Failure`. */
  static open(file: string): JournalReader {
    return openForReading(file, (db) => new JournalReader(db));
  }

  /** For the tables that sit beside the log. */
  readonly db: Database;
  readonly tree: StoredTree;
  readonly #oldestFirst: EntrySearch;
  readonly #newestFirst: EntrySearch;
  readonly #takeInTransaction: typeof take;

  constructor(db: Database) {
    this.db = db;
    this.tree = new StoredTree(db);
    this.#oldestFirst = new EntrySearch(db, 'oldest first');
    this.#newestFirst = new EntrySearch(db, 'newest first');
    this.#takeInTransaction = db.transaction(take);
  }

  /** Oldest first, up to `lastSeq` or the entry that was last when iteration began. A slow consumer holds no lock. */
  *entries(filter: EntryFilter, afterSeq = 0, lastSeq = Infinity): IterableIterator<Entry> {
    const found = this.#find(this.#oldestFirst, filter, afterSeq, lastSeq + 1);
    let entries: Entry[];
    do {
      entries = this.#take(found, ENTRIES_PER_READ);
      yield* entries;
    } while (entries.length === ENTRIES_PER_READ);
  }

  /** Newest first. For the next page, pass the last entry's `seq` as `beforeSeq`. */
  page(filter: EntryFilter, { beforeSeq = Infinity, limit }: { beforeSeq?: number; limit: number }): Entry[] {
    return this.#take(this.#find(this.#newestFirst, filter, 0, beforeSeq), limit);
  }

  /** The entry with the latest time at or before `time`, or 0. */
  lastSeqAt(time: Date): number {
    const { at, block } = INDEXED;
    const latest = `ORDER BY ${at} DESC, seq DESC LIMIT 1`;
    const query = `
      WITH RECURSIVE blocks (id) AS (
        SELECT max(seq) / ${BLOCK_ENTRIES} FROM entries
        UNION ALL
        SELECT (SELECT max(seq) / ${BLOCK_ENTRIES} FROM entries WHERE seq < id * ${BLOCK_ENTRIES}) FROM blocks WHERE id > 0
      )
      SELECT seq FROM entries
      WHERE seq IN (SELECT (SELECT seq FROM entries WHERE ${block} = id AND ${at} <= ? ${latest}) FROM blocks) ${latest}`;
    return this.db.prepare<[string], number>(query).pluck().get(time.toISOString()) ?? 0;
  }

  close(): void {
    this.db.close();
  }

  *#find(search: EntrySearch, filter: EntryFilter, afterSeq: number, beforeSeq: number): Generator<Entry, void> {
    yield* search.find(filter, { first: afterSeq + 1, last: Math.min(beforeSeq - 1, this.tree.lastSeq()) });
  }

  #take(found: Iterator<Entry, void>, limit: number): Entry[] {
    try {
      return this.#takeInTransaction(found, limit);
    } catch (error) {
      throw explainFileError(this.db.name, error);
    }
  }
}

function take(found: Iterator<Entry, void>, limit: number): Entry[] {
  const entries: Entry[] = [];
  while (entries.length < limit) {
    const next = found.next();
    if (next.done) break;
    entries.push(next.value);
  }
  return entries;
}
