import type { Database } from 'better-sqlite3';
import { openForReading } from './file.ts';
import { appendLeaf, EMPTY_FRONTIER, HASH_BYTES, leafHash, rootOf, type TreeHead } from './merkle.ts';
import { StoredTree } from './stored-tree.ts';

export interface Damage {
  ok: false;
  /** The first entry that cannot be trusted. Null when the damage is not in the entries. */
  seq: number | null;
  /** A sentence for a person. */
  problem: string;
}

export type Verdict = ({ ok: true } & TreeHead) | Damage;

interface Row {
  seq: number;
  hashes: Buffer;
  body: Buffer;
}

/**
 * Hashes every entry again, in bounded memory and over one snapshot, and stops at the first damage. A file that cannot
 * be read at all is a `Failure`. Someone who rewrites the hashes and the head along with the entries is not caught.
 */
export function verifyJournal(file: string): Verdict {
  return openForReading(file, (db) => {
    const verdict = db.transaction(() => {
      const ofEntries = verifyEntries(db);
      return ofEntries.ok ? (findIndexDamage(db) ?? ofEntries) : ofEntries;
    })();
    db.close();
    return verdict;
  });
}

function verifyEntries(db: Database): Verdict {
  const head = new StoredTree(db).head();
  if (!head) return damage(null, 'The head, which records how many entries there are, is missing.');
  const rows = db.prepare<[], Row>(
    'SELECT seq, CAST(hashes AS BLOB) AS hashes, CAST(body AS BLOB) AS body FROM entries ORDER BY seq',
  );
  let frontier = EMPTY_FRONTIER;
  for (const row of rows.iterate()) {
    const expected = frontier.size + 1;
    if (row.seq > expected && expected <= head.size) return missing(expected, Math.min(row.seq - 1, head.size));
    if (row.seq < expected || row.seq > head.size) {
      return damage(row.seq, `Entry ${row.seq} was added from outside: the head counts ${head.size} entries.`);
    }
    const grown = appendLeaf(frontier, leafHash(row.body));
    const found = findRowDamage(row, grown.completed);
    if (found) return found;
    frontier = grown.frontier;
  }
  if (frontier.size < head.size) return missing(frontier.size + 1, head.size);
  if (rootOf(frontier).equals(head.root)) return { ok: true, ...head };
  return damage(null, `Entries 1 to ${head.size} do not hash to the root in the head: it or they were rewritten.`);
}

function findRowDamage({ seq, hashes, body }: Row, completed: readonly Buffer[]): Damage | undefined {
  const [, writtenAs] = /^\{"seq":(\d+),/.exec(body.toString('latin1', 0, 32)) ?? [];
  if (writtenAs && Number(writtenAs) !== seq) {
    return damage(seq, `Entry ${seq} is out of order: its place holds what was written as entry ${writtenAs}.`);
  }
  const height = completed.findIndex((hash, i) => !hash.equals(hashes.subarray(i * HASH_BYTES, (i + 1) * HASH_BYTES)));
  if (height > 0) {
    const first = seq - 2 ** height + 1;
    return damage(first, `Entries ${first} to ${seq} do not match the hash that covers them: it or they were changed.`);
  }
  if (height === 0 || hashes.length !== completed.length * HASH_BYTES) {
    return damage(seq, `Entry ${seq} was changed: it does not match its hash.`);
  }
  return undefined;
}

/** Filters go by the indexes, so one that has lost a row would hide that entry from a search. */
function findIndexDamage(db: Database): Damage | undefined {
  const report = String(db.pragma('integrity_check(entries)', { simple: true }));
  if (report === 'ok') return undefined;
  return damage(null, `The entries match their hashes, but SQLite finds the file damaged: ${report}.`);
}

function missing(first: number, last: number): Damage {
  return damage(first, first === last ? `Entry ${first} is missing.` : `Entries ${first} to ${last} are missing.`);
}

function damage(seq: number | null, problem: string): Damage {
  return { ok: false, seq, problem };
}
