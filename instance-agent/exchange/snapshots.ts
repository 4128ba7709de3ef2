import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database, Statement } from 'better-sqlite3';
import type { Entry } from '../../contracts/entry.ts';
import { MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_DOCUMENTS, PAGE_DOCUMENTS, type Snapshot } from '../../contracts/exchange.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { DOCUMENT_EVENTS, type DocumentEvent } from '../record/rules.ts';

/** A page ends with the document that takes it past this size. */
const PAGE_UNITS = 512 * 1024;

/** The size and digest of a snapshot, as both of its ends count them. */
export class Tally {
  documents = 0;
  bytes = 0;
  readonly #hash = createHash('sha256');

  get tooLarge(): boolean {
    return this.documents > MAX_SNAPSHOT_DOCUMENTS || this.bytes > MAX_SNAPSHOT_BYTES;
  }

  get digest(): string {
    return this.#hash.copy().digest('hex');
  }

  add(lines: readonly string[]): void {
    for (const line of lines) {
      this.#hash.update(line).update('\n');
      this.bytes += Buffer.byteLength(line) + 1;
    }
    this.documents += lines.length;
  }
}

export const TOO_LARGE = refuse(
  'snapshot_too_large',
  `A snapshot holds at most ${MAX_SNAPSHOT_DOCUMENTS} documents and ${MAX_SNAPSHOT_BYTES} bytes.`,
);

/** Reads domains as they were. Nothing is copied for an offer, since the journal keeps every revision. */
export class Snapshots {
  readonly #bodies: Statement<[{ domain: string; seq: number; after: string }], string>;

  constructor(db: Database) {
    this.#bodies = db
      .prepare<[{ domain: string; seq: number; after: string }], string>(`
        SELECT body FROM record_revisions AS r CROSS JOIN entries USING (seq)
        WHERE domain = :domain AND key > :after AND revision = (
          SELECT revision FROM record_revisions
          WHERE domain = r.domain AND key = r.key AND seq <= :seq ORDER BY revision DESC LIMIT 1
        ) ORDER BY key`)
      .pluck();
  }

  /** Empty past the last document. */
  page({ domain, seq }: Pick<Snapshot, 'domain' | 'seq'>, after: string): { lines: string[]; last: string } {
    const page = { lines: [] as string[], last: after };
    let units = 0;
    for (const body of this.#bodies.iterate({ domain, seq, after })) {
      const { type, data } = JSON.parse(body) as Entry<DocumentEvent['data']>;
      if (type === DOCUMENT_EVENTS.delete) continue;
      const line = JSON.stringify([data.key, data.revision, data.value]);
      page.last = data.key;
      units += line.length;
      if (page.lines.push(line) === PAGE_DOCUMENTS || units > PAGE_UNITS) break;
    }
    return page;
  }

  /** Other calls are served between pages. */
  async measure(domain: string, seq: number): Promise<Snapshot | Refusal> {
    const tally = new Tally();
    for (
      let page = this.page({ domain, seq }, '');
      page.lines.length > 0;
      page = this.page({ domain, seq }, page.last)
    ) {
      tally.add(page.lines);
      if (tally.tooLarge) return TOO_LARGE;
      await nextTurn();
    }
    const { documents, bytes, digest } = tally;
    if (documents === 0) return refuse('document_unknown', `${domain} has no documents to offer.`);
    return { domain, seq, documents, bytes, digest };
  }
}
