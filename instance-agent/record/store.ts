import type { Statement } from 'better-sqlite3';
import type { Entry } from '../../contracts/entry.ts';
import type { Provenance } from '../../contracts/exchange.ts';
import { type Applied, RecordAction, type RecordDocument } from '../../contracts/record.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Journal, Transaction } from '../../journal/journal.ts';
import type { Author } from '../people/people.ts';
import { parseArguments } from '../sources/builtin/builtin.ts';
import { type Page, type PageRequest, takePage } from './page.ts';
import { decide, type DocumentEvent, type DocumentState, missingDomain, UNWRITTEN } from './rules.ts';
import { matchExpression } from './words.ts';

export interface Domain {
  domain: string;
  createdAt: string;
  documents: number;
}

/** A line of a document's history. A delete has no value. */
export interface Revision extends Omit<RecordDocument, 'domain' | 'key'> {
  change: string;
  restoredFrom?: number | undefined;
  importedFrom?: Provenance | undefined;
}

type DocumentRow = Omit<RecordDocument, 'value'> & { value: string };

const DOCUMENT = 'domain, key, revision, updatedAt, updatedBy, value';

/** Sorts after every other character, so it closes the range of keys that share a prefix. */
const LAST_CHARACTER = '\u{10FFFF}';

/** The instance's documents. Reads inside a commit see that commit's changes. */
export class RecordStore {
  readonly #domain: Statement<[string], Domain>;
  readonly #domains: Statement<[string], Domain>;
  readonly #document: Statement<[string, string], DocumentRow>;
  readonly #documents: Statement<[{ domain: string; prefix: string; after: string; end: string }], DocumentRow>;
  readonly #matches: Statement<[string, string, number], DocumentRow>;
  readonly #entriesBefore: Statement<[string, string, number], string>;

  constructor({ db }: Journal) {
    this.#domain = db.prepare('SELECT * FROM record_domains WHERE domain = ?');
    this.#domains = db.prepare('SELECT * FROM record_domains WHERE domain > ? ORDER BY domain');
    this.#document = db.prepare(`SELECT ${DOCUMENT} FROM record_documents WHERE domain = ? AND key = ?`);
    this.#documents = db.prepare(`
      SELECT ${DOCUMENT} FROM record_documents
      WHERE domain = :domain AND key >= max(:prefix, :after) AND key != :after AND key < :end ORDER BY key`);
    this.#matches = db.prepare(`
      SELECT ${DOCUMENT} FROM record_words CROSS JOIN record_documents ON seq = record_words.rowid
      WHERE record_words MATCH ? AND domain = ? ORDER BY rank LIMIT -1 OFFSET ?`);
    this.#entriesBefore = db
      .prepare<[string, string, number], string>(`
        SELECT body FROM record_revisions JOIN entries USING (seq)
        WHERE domain = ? AND key = ? AND revision < ? ORDER BY revision DESC`)
      .pluck();
  }

  /**
   * Checks the action, whoever made it, and appends its entry. A refusal appends nothing. With `createDomain`, a domain
   * that is missing is created along with the document. `importedFrom` stays with the revision for good.
   */
  apply(
    tx: Transaction,
    author: Author,
    asked: RecordAction,
    { createDomain = false, importedFrom }: { createDomain?: boolean; importedFrom?: Provenance } = {},
  ): Applied | Refusal {
    const parsed = parseArguments(RecordAction, asked);
    if (isRefusal(parsed)) return parsed;
    const action = parsed.input;
    const { domain } = action;
    const known = this.hasDomain(domain);
    const creation = { ...author, type: 'domain.created', data: { domain } };
    if (action.type === 'createDomain') {
      if (known) return refuse('domain_exists', `There is already a domain "${domain}".`);
      tx.append(creation);
      return { domain };
    }
    if (!known && !createDomain) return missingDomain(domain);
    const { key } = action;
    const event = decide(this.stateOf(domain, key), action, (revision) => this.at(domain, key, revision)?.value);
    if (isRefusal(event)) return event;
    if (!known) tx.append(creation);
    tx.append({ ...author, ...event, data: { ...event.data, importedFrom } });
    return { domain, key, revision: event.data.revision };
  }

  hasDomain(domain: string): boolean {
    return this.#domain.get(domain) !== undefined;
  }

  /** By name. */
  domains(page: PageRequest = {}): Page<Domain> {
    const rows = this.#domains.iterate(page.after ?? '');
    return takePage(
      rows,
      page,
      (row) => row,
      ({ domain }) => domain,
    );
  }

  /** Undefined if the document was never written, or is deleted. */
  get(domain: string, key: string): RecordDocument | undefined {
    const row = this.#document.get(domain, key);
    return row && documentOf(row);
  }

  /** Unlike `get`, knows the revision at which a document was deleted. */
  stateOf(domain: string, key: string): DocumentState {
    return this.get(domain, key) ?? this.#latestBefore(domain, key, Infinity) ?? UNWRITTEN;
  }

  at(domain: string, key: string, revision: number): Revision | undefined {
    const found = this.#latestBefore(domain, key, revision + 1);
    return found?.revision === revision ? found : undefined;
  }

  /** By key. */
  list(domain: string, page: PageRequest & { prefix?: string | undefined } = {}): Page<RecordDocument> {
    const { prefix = '', after = '' } = page;
    const rows = this.#documents.iterate({ domain, prefix, after, end: prefix + LAST_CHARACTER });
    return takePage(rows, page, documentOf, ({ key }) => key);
  }

  /** Best match first. `query` is plain words, all of which must begin a word of the document. */
  search(domain: string, query: string, page: PageRequest = {}): Page<RecordDocument> {
    const expression = matchExpression(query);
    const skipped = Number(page.after ?? 0);
    const rows = expression === '' ? [] : this.#matches.iterate(expression, domain, skipped);
    return takePage(rows, page, documentOf, (_, count) => skipped + count);
  }

  /** Newest first. */
  history(domain: string, key: string, page: PageRequest = {}): Page<Revision> {
    const bodies = this.#entriesBefore.iterate(domain, key, Number(page.after ?? Infinity));
    return takePage(bodies, page, revisionOf, ({ revision }) => revision);
  }

  #latestBefore(domain: string, key: string, revision: number): Revision | undefined {
    const body = this.#entriesBefore.get(domain, key, revision);
    return body === undefined ? undefined : revisionOf(body);
  }
}

function documentOf(row: DocumentRow): RecordDocument {
  return { ...row, value: JSON.parse(row.value) };
}

function revisionOf(body: string): Revision {
  const { type, at, actor, data } = JSON.parse(body) as Entry<DocumentEvent['data']>;
  const { revision, restoredFrom, importedFrom, value } = data;
  const change = type.slice('record.'.length);
  return { revision, change, restoredFrom, importedFrom, updatedAt: at, updatedBy: actor?.name ?? null, value };
}
