import { randomUUID } from 'node:crypto';
import type { Statement } from 'better-sqlite3';
import type { Rule } from '../../contracts/access.ts';
import type { Entry, EntryDraft } from '../../contracts/entry.ts';
import type { Ending } from '../../contracts/operations.ts';
import { OPEN_STATUSES, type Status } from '../../contracts/statuses.ts';
import { errorResult, textResult } from '../../contracts/results.ts';
import type { Journal, Transaction } from '../../journal/journal.ts';
import { payloadDigest } from '../../journal/payload-digest.ts';
import type { Author } from '../people/people.ts';

export interface OperationRow {
  id: string;
  personId: string | null;
  /** Null, like `source` and `access`, for an id that was closed before its call arrived. */
  tool: string | null;
  source: string | null;
  access: Rule['access'] | null;
  status: Status;
  code: string | null;
  reason: string | null;
  idempotencyKey: string | null;
  recoveries: number;
  startedAt: string;
  startedSeq: number;
  endedAt: string | null;
  endedSeq: number | null;
}

/** Operations as the journal has them, and the arguments and results that sit beside it. */
export class OperationStore {
  readonly #journal: Journal;
  readonly #byId: Statement<[string, string], OperationRow>;
  readonly #openById: Statement<[string], 1>;
  readonly #byKey: Statement<[string, string], OperationRow>;
  readonly #putPayload: Statement<[number, string | undefined, string, string]>;
  readonly #payload: Statement<[number], string>;
  #newestId = '';

  constructor(journal: Journal) {
    const { db } = journal;
    this.#journal = journal;
    const notice = (id: unknown): void => {
      if (typeof id === 'string' && id > this.#newestId) this.#newestId = id;
    };
    notice(db.prepare('SELECT max(id) FROM operations').pluck().get());
    notice(db.prepare('SELECT max(id) FROM operation_repeats').pluck().get());
    journal.onCommitted((entries) => {
      for (const { type, operationId, data } of entries) notice(type === 'call.repeated' ? data.callId : operationId);
    });
    this.#byId = db.prepare(
      'SELECT * FROM operations WHERE id = coalesce((SELECT operationId FROM operation_repeats WHERE id = ?), ?)',
    );
    this.#openById = db.prepare<[string], 1>('SELECT 1 FROM operations WHERE id = ? AND endedSeq IS NULL').pluck();
    this.#byKey = db.prepare('SELECT * FROM operations WHERE personId = ? AND idempotencyKey = ?');
    this.#putPayload = db.prepare('INSERT INTO payloads VALUES (?, ?, ?, ?)');
    this.#payload = db.prepare<[number], string>('SELECT json FROM payloads WHERE seq = ?').pluck();
  }

  /** The id of a repeat finds the operation that it repeated, so go on with the id in the row. */
  get(id: string): OperationRow | undefined {
    // Ids sort by time, so a call that has just arrived is nearly always newer than every row, and needs no query.
    return id > this.#newestId && !this.#journal.db.inTransaction ? undefined : this.#byId.get(id, id);
  }

  /** Whether the operation has begun and not ended. */
  isOpen(id: string): boolean {
    return this.#openById.get(id) !== undefined;
  }

  withKey(personId: string, keyDigest: string): OperationRow | undefined {
    return this.#byKey.get(personId, keyDigest);
  }

  unfinished(): OperationRow[] {
    return OPEN_STATUSES.flatMap((status) => this.list({ status, limit: -1 })).toSorted(
      (a, b) => a.startedSeq - b.startedSeq,
    );
  }

  /** Newest first, starting below the id `before`. */
  list(filter: {
    personId?: string | undefined;
    status?: Status | undefined;
    before?: string | undefined;
    limit: number;
  }): OperationRow[] {
    const { personId, status, before = '~', limit } = filter;
    // The index by status leaves out the many that succeeded, and SQLite uses it only for a query that says so too.
    const byStatus = status === 'succeeded' ? 'status = :status' : `status = :status AND status <> 'succeeded'`;
    const where = ['id < :before', personId && 'personId = :personId', status && byStatus]
      .filter(Boolean)
      .join(' AND ');
    const query = `SELECT * FROM operations WHERE ${where} ORDER BY id DESC LIMIT :limit`;
    return this.#journal.db.prepare<[object], OperationRow>(query).all({ personId, status, before, limit });
  }

  /** Appends an entry with the salted digest of `payload`, which is stored beside it and can be deleted later. */
  appendWith(tx: Transaction, draft: EntryDraft, payload: unknown): Entry {
    const [salt, json] = [randomUUID(), JSON.stringify(payload)];
    const entry = tx.append({ ...draft, data: { ...draft.data, digest: payloadDigest(salt, json) } });
    this.#putPayload.run(entry.seq, draft.operationId, salt, json);
    return entry;
  }

  /** Undefined once the retention time has passed. */
  payload<Payload>(seq: number): Payload | undefined {
    const json = this.#payload.get(seq);
    return json === undefined ? undefined : (JSON.parse(json) as Payload);
  }

  /** The entry with which an operation began. */
  startOf({ startedSeq }: OperationRow): Entry | undefined {
    return this.#journal.reader.page({}, { beforeSeq: startedSeq + 1, limit: 1 })[0];
  }

  /** Who started an operation, and how. */
  authorOf(row: OperationRow): Author {
    const entry = this.startOf(row);
    return { actor: entry?.actor ?? null, via: entry?.via ?? { kind: 'agent' }, operationId: row.id };
  }

  finish(tx: Transaction, author: Author, tool: string | null, ending: Ending): void {
    const draft = { ...author, type: 'call.finished' };
    if ('reason' in ending) tx.append({ ...draft, data: { tool, ...ending } });
    else this.appendWith(tx, { ...draft, data: { tool, status: ending.status } }, ending);
  }

  /** How a finished operation ended. */
  endingOf({ status, code, reason, endedSeq }: OperationRow): Ending {
    if (status === 'not_started') return { status, code: code ?? '', reason: reason ?? '' };
    if (status === 'cancelled' || status === 'interrupted') return { status, reason: reason ?? '' };
    const gone = reason ?? `The call ${status}. Its result is no longer kept.`;
    const note: Ending =
      status === 'succeeded' ? { status, result: textResult(gone) } : { status: 'failed', result: errorResult(gone) };
    return this.payload<Ending>(endedSeq ?? 0) ?? note;
  }
}
