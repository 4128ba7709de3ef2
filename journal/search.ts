import type { Database, Statement } from 'better-sqlite3';
import type { Entry } from '../contracts/entry.ts';
import { Failure } from '../contracts/failure.ts';
import { INDEXED } from './schema.ts';

/** An entry must meet every condition that is given. */
export interface EntryFilter {
  actorId?: string;
  /** An id or a name, in any case. Names have no index, so this one reads every entry that the others leave. */
  actor?: string;
  /** A type, or a family of types: `call` and `call.*` both find `call.started`. */
  type?: string;
  /** Compared with `data.tool`. */
  tool?: string;
  /** At or after. */
  since?: Date;
  /** At or before. */
  until?: Date;
}

/** Both ends are included. */
export interface SeqRange {
  first: number;
  last: number;
}

/** The nearest seq, at `from` or beyond it, that meets one condition. */
type Seek = (from: number) => number | undefined;

/** Later times are written with a sign, and would sort as text before all others. */
const LAST_SORTABLE_MS = Date.parse('9999-12-31T23:59:59.999Z');

/**
 * Finds entries in one direction. Conditions take turns to jump along their own index until all land on the same seq,
 * so a search costs about as much as its rarest condition. SQLite would pick one index and test every row under it.
 * No cursor stays open between results, which leaves the connection free for the writer.
 */
export class EntrySearch {
  readonly #step: 1 | -1;
  readonly #seekBy: Record<'actorId' | 'type' | 'tool', Statement<[string, number], number>>;
  readonly #nearestRow: Statement<[number], { seq: number; body: string }>;
  readonly #nextType: Statement<[string, string], string>;
  readonly #period: Statement<[string, string], SeqRange>;

  constructor(db: Database, order: 'oldest first' | 'newest first') {
    this.#step = order === 'oldest first' ? 1 : -1;
    const nearest = this.#step === 1 ? 'seq >= ? ORDER BY seq LIMIT 1' : 'seq <= ? ORDER BY seq DESC LIMIT 1';
    // The value arrives as JSON, so that SQLite decodes a NUL or a lone surrogate the same way on both sides.
    const seekBy = (field: string) =>
      db
        .prepare<[string, number], number>(
          `SELECT seq FROM entries WHERE ${field} = json_extract(?, '$') AND ${nearest}`,
        )
        .pluck();
    const { actorId, type, tool, at } = INDEXED;
    this.#seekBy = { actorId: seekBy(actorId), type: seekBy(type), tool: seekBy(tool) };
    this.#nearestRow = db.prepare(`SELECT seq, body FROM entries WHERE ${nearest}`);
    this.#nextType = db
      .prepare<[string, string], string>(
        `SELECT ${type} FROM entries WHERE ${type} > ? AND ${type} < ? ORDER BY 1 LIMIT 1`,
      )
      .pluck();
    this.#period = db.prepare(
      `SELECT min(seq) AS first, max(seq) AS last FROM entries WHERE ${at} BETWEEN ? AND ? HAVING count(*) > 0`,
    );
  }

  *find(filter: EntryFilter, range: SeqRange): Generator<Entry, void> {
    const since = filter.since ? sortable(filter.since) : '';
    const until = sortable(filter.until ?? new Date(LAST_SORTABLE_MS));
    // A clock can be set back, so the period only narrows the range, and each entry's time is still checked.
    const period = filter.since || filter.until ? this.#period.get(since, until) : range;
    if (!period) return;
    const [first, last] = [Math.max(range.first, period.first), Math.min(range.last, period.last)];
    const within = (seq: number) => seq >= first && seq <= last;
    const seeks = this.#seeksFor(filter);
    const actor = filter.actor?.toLowerCase();

    let seq = this.#step === 1 ? first : last;
    while (within(seq)) {
      const landed = seeks.reduce<number | undefined>((from, seek) => from && seek(from), seq);
      if (landed === undefined) return;
      const agreed = landed === seq || seeks.length === 1;
      seq = landed;
      if (!agreed) continue;
      const row = this.#nearestRow.get(seq);
      if (!row || !within(row.seq)) return;
      const entry = parseEntry(row);
      if (entry.at >= since && entry.at <= until && (actor === undefined || actedBy(entry, actor))) yield entry;
      seq = row.seq + this.#step;
    }
  }

  #seeksFor({ actorId, tool, type }: EntryFilter): Seek[] {
    const seeks: Seek[] = [];
    if (actorId !== undefined) seeks.push(this.#seekAny(this.#seekBy.actorId, [actorId]));
    if (tool !== undefined) seeks.push(this.#seekAny(this.#seekBy.tool, [tool]));
    if (type !== undefined) seeks.push(this.#seekAny(this.#seekBy.type, this.#family(type.replace(/\.\*?$/, ''))));
    return seeks;
  }

  #seekAny(statement: Statement<[string, number], number>, values: readonly string[]): Seek {
    const keys = values.map((value) => JSON.stringify(value));
    const nearest = this.#step === 1 ? Math.min : Math.max;
    return (from) => {
      const found = keys.flatMap((key) => statement.get(key, from) ?? []);
      return found.length > 0 ? nearest(...found) : undefined;
    };
  }

  /** `stem` and the types in use below it, with one index lookup each. `/` is the character after `.`. */
  #family(stem: string): string[] {
    const types = [stem];
    const after = (type: string) => this.#nextType.get(type, `${stem}/`);
    for (let type = after(`${stem}.`); type !== undefined; type = after(type)) types.push(type);
    return types;
  }
}

function sortable(time: Date): string {
  return new Date(Math.min(time.getTime(), LAST_SORTABLE_MS)).toISOString();
}

function actedBy({ actor }: Entry, lowerCased: string): boolean {
  return actor?.id.toLowerCase() === lowerCased || actor?.name.toLowerCase() === lowerCased;
}

function parseEntry({ seq, body }: { seq: number; body: string }): Entry {
  try {
    const entry = JSON.parse(body) as Entry;
    if (typeof entry.at === 'string') return entry;
  } catch {
    // Reported below, like JSON that is no entry.
  }
  throw new Failure(`Entry ${seq} of the journal cannot be read. Run "postern journal verify".`);
}
