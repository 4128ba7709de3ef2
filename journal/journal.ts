import type { Database, Statement } from 'better-sqlite3';
import type { Entry, EntryDraft } from '../contracts/entry.ts';
import { Failure } from '../contracts/failure.ts';
import { openForWriting } from './file.ts';
import { appendLeaf, type Frontier, leafHash, rootOf } from './merkle.ts';
import { JournalReader } from './reader.ts';
import { type OnProgress, verifyEntries } from './verify.ts';

/** Work that expects company waits this long for it. */
const LINGER_MS = 2;

export interface Projection {
  /** Tables that hold nothing but what is derived from entries; a rebuild empties them and replays the log. */
  tables: readonly string[];
  /** Called once at open, after the migrations. Returns the function that runs for each entry, inside its transaction. */
  prepare(db: Database): (entry: Entry) => void;
}

export interface Transaction {
  /** Projections have been applied when it returns. If it throws, the whole work fails, even if the work catches it. */
  append(draft: EntryDraft): Entry;
}

export interface JournalOptions {
  /** `migrations[i]` is the SQL that leads to format version i + 1. The journal adds its own tables to version 1. */
  migrations: readonly string[];
  projections: readonly Projection[];
}

interface QueuedWork {
  /** Returns the function that resolves the caller's promise, to be called once the batch is durable. */
  run: (tx: Transaction) => () => void;
  reject: (error: unknown) => void;
}

/** A transaction in progress. The journal adopts its frontier only after the commit, so a failure leaves no trace. */
interface Batch {
  frontier: Frontier;
  entries: Entry[];
}

/** The one writer of an instance's file. The caller holds the lock that makes it the only one. */
export class Journal {
  /** Creates the file (mode 0600) if needed. A newer, foreign or damaged file is refused with a `Failure`. */
  static open(file: string, { migrations, projections }: JournalOptions): Journal {
    return openForWriting(file, migrations, (db) => new Journal(db, projections));
  }

  /** Outside `commit` it only ever shows durable state. */
  readonly db: Database;
  readonly reader: JournalReader;
  readonly #projections: readonly ((entry: Entry) => void)[];
  readonly #derivedTables: readonly string[];
  readonly #insertEntry: Statement<[number, Buffer, string]>;
  readonly #updateHead: Statement<[number, Buffer]>;
  readonly #inTransaction: (queue: readonly QueuedWork[], batch: Batch) => (() => void)[];
  readonly #inSavepoint: (work: QueuedWork, batch: Batch) => () => void;
  readonly #listeners = new Set<(entries: readonly Entry[]) => void>();
  #frontier: Frontier;
  /** Emptied within `LINGER_MS`, so it is bounded by what the caller admits in that time. */
  #queue: QueuedWork[] = [];
  #due: NodeJS.Immediate | undefined;
  #lingering: NodeJS.Timeout | undefined;
  #closed = false;

  private constructor(db: Database, projections: readonly Projection[]) {
    this.db = db;
    this.reader = new JournalReader(db);
    this.#frontier = this.reader.tree.frontier();
    this.#projections = projections.map((projection) => projection.prepare(db));
    this.#derivedTables = projections.flatMap(({ tables }) => tables);
    this.#insertEntry = db.prepare('INSERT INTO entries (seq, hashes, body) VALUES (?, ?, ?)');
    this.#updateHead = db.prepare('UPDATE journal_head SET size = ?, root = ?');
    const transaction = db.transaction(this.#runBatch.bind(this));
    this.#inTransaction = (queue, batch) => transaction.immediate(queue, batch);
    this.#inSavepoint = db.transaction(this.#runWork.bind(this));
  }

  /**
   * Runs `work` later, in one transaction with all other work queued in this turn of the event loop, and resolves with
   * its return value after the fsync. It must be synchronous, may read and write `db`, and sees earlier work of the
   * batch. A work that throws is rolled back alone. If the transaction fails, as on a full disk, every work rejects.
   * A transaction costs as much as several works, so a busy caller can have it wait a moment for a batch of `company`.
   */
  commit<T>(work: (tx: Transaction) => T, company = 1): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new Error('The journal is closed.');
      const run = (tx: Transaction) => {
        const result = work(tx);
        if (result instanceof Promise) {
          // Its remainder fails when it appends. The error below already reports the mistake.
          result.catch(() => {});
          throw new TypeError('Journal work must be synchronous.');
        }
        return () => resolve(result);
      };
      if (this.#queue.push({ run, reject }) >= company) this.#due ??= setImmediate(() => this.#flush());
      else this.#lingering ??= setTimeout(() => this.#flush(), LINGER_MS);
    });
  }

  /** `listener` is called after each durable commit that appended entries, and must not throw. Returns its remover. */
  onCommitted(listener: (entries: readonly Entry[]) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /**
   * Empties the projections and replays the log, hashing each entry on the way. It is one synchronous transaction:
   * damage, which is a `Failure`, or a throw from `onProgress` leaves all as it was. Returns the number of entries.
   */
  rebuild(onProgress?: OnProgress): number {
    const onEntry = (body: Buffer): void => {
      const entry = JSON.parse(body.toString()) as Entry;
      for (const apply of this.#projections) apply(entry);
    };
    // Not through `commit`, whose savepoint would keep every replaced page in memory.
    const replay = this.db.transaction(() => {
      for (const table of this.#derivedTables) this.db.exec(`DELETE FROM ${table}`);
      const verdict = verifyEntries(this.db, { onEntry, onProgress });
      if (verdict.ok) return verdict.size;
      throw new Failure(`The journal is damaged, so nothing was rebuilt. ${verdict.problem} Restore it from a backup.`);
    });
    return replay.immediate();
  }

  /** Deleted rows linger in the write-ahead log until this returns true. It does not wait for readers that need it. */
  emptyWriteAheadLog(): boolean {
    const patienceMs = Number(this.db.pragma('busy_timeout', { simple: true }));
    this.db.pragma('busy_timeout = 0');
    try {
      return this.db.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) === 0;
    } finally {
      this.db.pragma(`busy_timeout = ${patienceMs}`);
    }
  }

  /** Commits the work that is queued, and refuses any more. */
  close(): void {
    this.#closed = true;
    this.#flush();
    this.db.close();
  }

  #flush(): void {
    clearImmediate(this.#due);
    clearTimeout(this.#lingering);
    this.#due = this.#lingering = undefined;
    const queue = this.#queue;
    if (queue.length === 0) return;
    this.#queue = [];
    const batch: Batch = { frontier: this.#frontier, entries: [] };
    let settlers: (() => void)[];
    try {
      settlers = this.#inTransaction(queue, batch);
    } catch (error) {
      for (const { reject } of queue) reject(error);
      return;
    }
    this.#frontier = batch.frontier;
    for (const settle of settlers) settle();
    if (batch.entries.length > 0) for (const listener of this.#listeners) listener(batch.entries);
  }

  #runBatch(queue: readonly QueuedWork[], batch: Batch): (() => void)[] {
    const settlers = queue.map((work) => {
      const { frontier, entries } = batch;
      const appended = entries.length;
      try {
        return this.#inSavepoint(work, batch);
      } catch (error) {
        // After some errors, such as a full disk, SQLite has already rolled back the whole transaction.
        if (!this.db.inTransaction) throw error;
        batch.frontier = frontier;
        entries.length = appended;
        return () => work.reject(error);
      }
    });
    if (batch.entries.length > 0) this.#updateHead.run(batch.frontier.size, rootOf(batch.frontier));
    return settlers;
  }

  #runWork(work: QueuedWork, batch: Batch): () => void {
    let running = true;
    let failed: { error: unknown } | undefined;
    const append = (draft: EntryDraft): Entry => {
      if (!running || !this.db.inTransaction) throw new Error('This journal transaction has ended.');
      try {
        return this.#append(draft, batch);
      } catch (error) {
        failed ??= { error };
        throw error;
      }
    };
    try {
      const settle = work.run({ append });
      // An append that stopped halfway has left an entry without all of its projections.
      if (failed) throw failed.error;
      return settle;
    } finally {
      running = false;
    }
  }

  #append({ type, actor, via, operationId, data }: EntryDraft, batch: Batch): Entry {
    const seq = batch.frontier.size + 1;
    // JSON escapes NULs and lone surrogates, so SQLite stores exactly the bytes that are hashed.
    const body = JSON.stringify({ seq, at: new Date().toISOString(), type, actor, via, operationId, data });
    const { frontier, completed } = appendLeaf(batch.frontier, leafHash(Buffer.from(body)));
    this.#insertEntry.run(seq, Buffer.concat(completed), body);
    // Projections get the stored form rather than the draft, so that a replay derives the same rows.
    const entry = JSON.parse(body) as Entry;
    batch.frontier = frontier;
    batch.entries.push(entry);
    for (const apply of this.#projections) apply(entry);
    return entry;
  }
}
