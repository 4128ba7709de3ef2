import type { Database } from 'better-sqlite3';
import type { Checkpoint } from '../contracts/witness.ts';
import { openForReading } from './file.ts';
import type { JournalOptions } from './journal.ts';
import { appendLeaf, EMPTY_FRONTIER, HASH_BYTES, leafHash, rootOf, type TreeHead } from './merkle.ts';
import { payloadDigest } from './payload-digest.ts';
import { Replay } from './replay.ts';
import { StoredTree } from './stored-tree.ts';

export interface Damage {
  ok: false;
  /** The first entry that cannot be trusted. Null when the damage is not in the entries. */
  seq: number | null;
  /** A sentence for a person. */
  problem: string;
  /** Set when the entries match their own hashes, and it is these that they disagree with. */
  against?: 'witness' | 'tables';
}

export type Verdict = ({ ok: true } & TreeHead) | Damage;

export type OnProgress = (done: number, total: number) => void;

/** Rows held in memory at once, and between two reports of progress. */
const ROWS_PER_READ = 64;

interface Row {
  seq: number;
  hashes: Buffer;
  body: Buffer;
}

export interface VerifyOptions {
  /** Heads that were kept elsewhere, oldest first. Without any, a rewrite of entries, hashes and head is not caught. */
  checkpoints?: readonly Checkpoint[];
  /** With it, the derived tables are compared with a replay of the entries. */
  derivation?: JournalOptions;
  onProgress?: OnProgress | undefined;
}

/**
 * Hashes every entry again, in bounded memory and over one snapshot, and stops at the first damage. A file that cannot
 * be read at all is a `Failure`.
 */
export function verifyJournal(file: string, { checkpoints = [], derivation, onProgress }: VerifyOptions = {}): Verdict {
  const replay = derivation && new Replay(derivation);
  const verify = (db: Database): Verdict => {
    const verdict = verifyEntries(db, { onEntry: replay?.apply, onProgress });
    if (!verdict.ok) return verdict;
    const found = findPayloadDamage(db) ?? findIndexDamage(db) ?? findDeparture(new StoredTree(db), checkpoints);
    if (found) return found;
    const difference = replay?.differenceFrom(db);
    return difference === undefined ? verdict : { ...damage(null, difference), against: 'tables' };
  };
  try {
    return openForReading(file, (db) => {
      const verdict = db.transaction(verify)(db);
      db.close();
      return verdict;
    });
  } finally {
    replay?.close();
  }
}

/**
 * Call it inside a transaction. `onEntry` gets each body that matches its own hash, and may write to `db`. Only the
 * verdict says whether all of them can be trusted.
 */
export function verifyEntries(
  db: Database,
  { onEntry, onProgress }: { onEntry?: ((body: Buffer) => void) | undefined; onProgress?: OnProgress | undefined },
): Verdict {
  const head = new StoredTree(db).head();
  if (!head) return damage(null, 'The head, which records how many entries there are, is missing.');
  let frontier = EMPTY_FRONTIER;
  for (const row of rowsOf(db)) {
    if (frontier.size % ROWS_PER_READ === 0) onProgress?.(frontier.size, head.size);
    const expected = frontier.size + 1;
    if (row.seq > expected && expected <= head.size) return missing(expected, Math.min(row.seq - 1, head.size));
    if (row.seq < expected || row.seq > head.size) {
      return damage(row.seq, `Entry ${row.seq} was added from outside: the head counts ${head.size} entries.`);
    }
    const grown = appendLeaf(frontier, leafHash(row.body));
    const found = findRowDamage(row, grown.completed);
    if (found) return found;
    frontier = grown.frontier;
    onEntry?.(row.body);
  }
  if (frontier.size < head.size) return missing(frontier.size + 1, head.size);
  if (rootOf(frontier).equals(head.root)) return { ok: true, ...head };
  return damage(null, `Entries 1 to ${head.size} do not hash to the root in the head: it or they were rewritten.`);
}

/** Leaves no cursor open between rows, since that would keep the connection from writing. */
function* rowsOf(db: Database): Generator<Row, void> {
  const after = db.prepare<[number], Row>(`
    SELECT seq, CAST(hashes AS BLOB) AS hashes, CAST(body AS BLOB) AS body FROM entries
    WHERE seq > ? ORDER BY seq LIMIT ${ROWS_PER_READ}`);
  for (let seq: number | undefined = -Infinity; seq !== undefined;) {
    const rows: Row[] = after.all(seq);
    yield* rows;
    seq = rows.at(-1)?.seq;
  }
}

function findRowDamage({ seq, hashes, body }: Row, completed: readonly Buffer[]): Damage | undefined {
  const [, writtenAs] = /^\{"seq":(\d+),/.exec(body.toString('latin1', 0, 32)) ?? [];
  if (writtenAs && Number(writtenAs) !== seq) {
    return damage(seq, `Entry ${seq} is out of order: its place holds what was written as entry ${writtenAs}.`);
  }
  const height = completed.findIndex((own, i) => !own.equals(hashes.subarray(i * HASH_BYTES, (i + 1) * HASH_BYTES)));
  if (height > 0) {
    const first = seq - 2 ** height + 1;
    return damage(first, `Entries ${first} to ${seq} do not match the hash that covers them: it or they were changed.`);
  }
  if (height === 0 || hashes.length !== completed.length * HASH_BYTES) {
    return damage(seq, `Entry ${seq} was changed: it does not match its hash.`);
  }
  return undefined;
}

/** A payload that is gone is no damage: retention erases them. */
function findPayloadDamage(db: Database): Damage | undefined {
  const payloads = db.prepare<[], { seq: number; salt: string; json: Buffer; digest: string | null }>(`
    SELECT seq, CAST(salt AS TEXT) AS salt, CAST(json AS BLOB) AS json, json_extract(body, '$.data.digest') AS digest
    FROM payloads LEFT JOIN entries USING (seq) ORDER BY seq`);
  for (const { seq, salt, json, digest } of payloads.iterate()) {
    if (payloadDigest(salt, json) === digest) continue;
    return damage(seq, `The arguments or result stored beside entry ${seq} do not match the digest in that entry.`);
  }
  return undefined;
}

/** Filters go by the indexes, so one that has lost a row would hide that entry from a search. */
function findIndexDamage(db: Database): Damage | undefined {
  const report = String(db.pragma('integrity_check(entries)', { simple: true }));
  if (report === 'ok') return undefined;
  return damage(null, `The entries match their hashes, but SQLite finds the file damaged: ${report}.`);
}

/** Relies on the stored hashes, so call it once they have been checked. */
function findDeparture(tree: StoredTree, checkpoints: readonly Checkpoint[]): Damage | undefined {
  const index = checkpoints.findIndex(({ size, root }) => !tree.extends({ size, root: Buffer.from(root, 'hex') }));
  const [broken, latest] = [checkpoints[index], checkpoints.at(-1)];
  if (!broken || !latest) return undefined;
  const [first, size] = [(checkpoints[index - 1]?.size ?? 0) + 1, tree.lastSeq()];
  const when = ({ at }: Checkpoint): string => new Date(at).toISOString();
  const problem =
    size < broken.size
      ? `It ends at entry ${size}, but the gateway had witnessed ${latest.size} entries by ${when(latest)}: ` +
        'it was truncated, or is an old copy.'
      : `${entriesAre(first, broken.size)} not what the gateway witnessed at ${when(broken)}: ` +
        'the journal was rewritten, or continued from an old copy.';
  return { ...damage(first, problem), against: 'witness' };
}

function missing(first: number, last: number): Damage {
  return damage(first, `${entriesAre(first, last)} missing.`);
}

/** The start of a sentence about a run of entries. */
export function entriesAre(first: number, last: number): string {
  return first === last ? `Entry ${first} is` : `Entries ${first} to ${last} are`;
}

export function damage(seq: number | null, problem: string): Damage {
  return { ok: false, seq, problem };
}
