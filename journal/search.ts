import type { Database, Statement } from 'better-sqlite3';
import type { Entry } from '../contracts/entry.ts';
import { Failure } from '../contracts/failure.ts';
import { BLOCK_ENTRIES, INDEXED } from './schema.ts';

/** An entry must meet every condition that is given. */
export interface EntryFilter {
  actorId?: string;
  /** An id or a name, in any case. Names have no index, so this one reads every entry that the others leave. */
  actor?: string;
  /** A type, or a family of types: `call` and `call.*` both find `call.started`. Of several, any will do. */
  type?: string | readonly string[];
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
  readonly #nextInBlock: Statement<[number, string, string, number], number | null>;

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
    const { actorId, type, tool, at, block } = INDEXED;
    this.#seekBy = { actorId: seekBy(actorId), type: seekBy(type), tool: seekBy(tool) };
    this.#nearestRow = db.prepare(`SELECT seq, body FROM entries WHERE ${nearest}`);
    this.#nextType = db
      .prepare<[string, string], string>(
        `SELECT ${type} FROM entries WHERE ${type} > ? AND ${type} < ? ORDER BY 1 LIMIT 1`,
      )
      .pluck();
    const [extreme, beyond] = this.#step === 1 ? ['min', '>'] : ['max', '<'];
    this.#nextInBlock = db
      .prepare<[number, string, string, number], number | null>(
        `SELECT ${extreme}(seq) FROM entries INDEXED BY entries_by_time
         WHERE ${block} = ? AND ${at} BETWEEN ? AND ? AND seq ${beyond} ?`,
      )
      .pluck();
  }

  *find(filter: EntryFilter, { first, last }: SeqRange): Generator<Entry, void> {
    const since = filter.since ? sortable(filter.since) : '';
    const until = sortable(filter.until ?? new Date(LAST_SORTABLE_MS));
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
      const inPeriod = entry.at >= since && entry.at <= until;
      if (inPeriod && (actor === undefined || actedBy(entry, actor))) yield entry;
      seq = inPeriod ? row.seq + this.#step : this.#towardsPeriod(row.seq, since, until);
    }
  }

  /** The next seq of the same block that lies in the period, or else the nearest of the next block. */
  #towardsPeriod(seq: number, since: string, until: string): number {
    const block = Math.floor(seq / BLOCK_ENTRIES);
    const nextBlock = this.#step === 1 ? (block + 1) * BLOCK_ENTRIES : block * BLOCK_ENTRIES - 1;
    return this.#nextInBlock.get(block, since, until, seq) ?? nextBlock;
  }

  #seeksFor({ actorId, tool, type }: EntryFilter): Seek[] {
    const seeks: Seek[] = [];
    if (actorId !== undefined) seeks.push(this.#seekAny(this.#seekBy.actorId, [actorId]));
    if (tool !== undefined) seeks.push(this.#seekAny(this.#seekBy.tool, [tool]));
    if (type !== undefined) {
      const types = [type].flat().flatMap((each) => this.#family(each.replace(/\.\*?$/, '')));
      seeks.push(this.#seekAny(this.#seekBy.type, types));
    }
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
