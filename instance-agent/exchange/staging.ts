import { LRUCache } from 'lru-cache';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { Tally, TOO_LARGE } from './snapshots.ts';

/** This many people can be receiving a snapshot at once. */
const MAX_STAGED = 4;

/** An attempt that has been silent for this long was cut short. */
const IDLE_MS = 60_000;

const BROKEN = refuse('import_broken', 'The import was cut short, or a newer one of yours took its place.');

interface Staged {
  attempt: string;
  pages: string[][];
  tally: Tally;
}

/** Snapshots on their way in, one a person. They are only in memory, so a break leaves nothing behind. */
export class Staging {
  readonly #staged = new LRUCache<string, Staged>({ ttl: IDLE_MS, ttlAutopurge: true, updateAgeOnGet: true });

  add(personId: string, attempt: string, index: number, lines: string[]): Refusal | undefined {
    if (index === 0) {
      if (!this.#staged.has(personId) && this.#staged.size >= MAX_STAGED) {
        return refuse('instance_busy', `The instance is receiving ${MAX_STAGED} imports.`);
      }
      this.#staged.set(personId, { attempt, pages: [], tally: new Tally() });
    }
    const staged = this.#staged.get(personId);
    if (staged?.attempt !== attempt || staged.pages.length !== index) return BROKEN;
    staged.pages.push(lines);
    staged.tally.add(lines);
    if (!staged.tally.tooLarge) return undefined;
    this.#staged.delete(personId);
    return TOO_LARGE;
  }

  /** The pages, if they are the snapshot that has this digest. Either way they are no longer kept here. */
  take(personId: string, attempt: string, digest: string): string[][] | Refusal {
    const staged = this.#staged.get(personId);
    if (staged?.attempt !== attempt) return BROKEN;
    this.#staged.delete(personId);
    if (staged.tally.digest === digest) return staged.pages;
    return refuse('digest_mismatch', 'What arrived is not what was offered, so none of it was imported.');
  }
}
