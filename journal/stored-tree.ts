import type { Database, Statement } from 'better-sqlite3';
import { Failure } from '../contracts/failure.ts';
import { type Frontier, frontierAt, HASH_BYTES, rootOf, type Subtrees, type TreeHead } from './merkle.ts';

/** The Merkle tree as the file holds it. The entry with `seq` n is leaf n - 1. */
export class StoredTree {
  readonly #file: string;
  readonly #head: Statement<[], TreeHead>;
  readonly #hashes: Statement<[number], Buffer>;
  readonly #lastSeq: Statement<[], number | null>;

  constructor(db: Database) {
    this.#file = db.name;
    this.#head = db.prepare('SELECT size, root FROM journal_head');
    this.#hashes = db.prepare<[number], Buffer>('SELECT hashes FROM entries WHERE seq = ?').pluck();
    this.#lastSeq = db.prepare<[], number | null>('SELECT max(seq) FROM entries').pluck();
  }

  /** The size and root that the last commit recorded. Undefined only in a damaged file. */
  head(): TreeHead | undefined {
    return this.#head.get();
  }

  lastSeq(): number {
    return this.#lastSeq.get() ?? 0;
  }

  /** One read a hash, so a root or a proof for any size up to the head's takes O(log n) reads. */
  readonly subtrees: Subtrees = (end, height) => {
    const hash = this.#hashes.get(end)?.subarray(height * HASH_BYTES, (height + 1) * HASH_BYTES);
    if (hash?.length !== HASH_BYTES) throw this.#damaged(`entry ${end} or one of its hashes is missing`);
    return hash;
  };

  /** The head as it was with `size` entries. */
  headAt(size: number): TreeHead {
    return { size, root: rootOf(frontierAt(this.subtrees, size)) };
  }

  /** Whether the tree once had this head. */
  extends({ size, root }: TreeHead): boolean {
    return size <= this.lastSeq() && this.headAt(size).root.equals(root);
  }

  /** Where appending carries on. Refuses if rows and head disagree, since the next head would hide that. */
  frontier(): Frontier {
    const head = this.head();
    if (!head) throw this.#damaged('its head is missing');
    const lastSeq = this.lastSeq();
    if (lastSeq !== head.size) throw this.#damaged(`it ends at entry ${lastSeq}, but its head counts ${head.size}`);
    const frontier = frontierAt(this.subtrees, head.size);
    if (!rootOf(frontier).equals(head.root)) throw this.#damaged('its entries do not hash to the root in its head');
    return frontier;
  }

  #damaged(cause: string): Failure {
    return new Failure(
      `The journal in ${this.#file} is damaged: ${cause}. Run "postern journal verify", and restore it from a backup.`,
    );
  }
}
