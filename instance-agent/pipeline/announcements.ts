import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../contracts/json.ts';

/** A listener that falls further behind than this is told that it has missed some. */
const KEPT = 1000;
const MAX_ANNOUNCEMENT_UNITS = 16 * 1024;

/** What a source says outside any call, such as that a resource has changed. */
export interface Announcement {
  source: string;
  /** Absent when it is for everyone who may read the source. */
  personId?: string | undefined;
  method: string;
  params: JsonObject;
}

/** The latest announcements, for listeners that poll with a cursor, and so lose none between two polls. */
export class Announcements {
  readonly #run = randomUUID();
  readonly #recent: Announcement[] = [];
  readonly #waiting = new Set<(woken: boolean) => void>();
  #count = 0;

  get cursor(): string {
    return `${this.#run} ${this.#count}`;
  }

  post(announcement: Announcement): void {
    if (JSON.stringify(announcement.params).length > MAX_ANNOUNCEMENT_UNITS) return;
    if (this.#recent.push(announcement) > KEPT) this.#recent.shift();
    this.#count++;
    for (const waiter of this.#waiting) waiter(false);
  }

  /** Ends every poll, so that each listener comes back and renews what it is subscribed to. */
  wake(): void {
    for (const waiter of this.#waiting) waiter(true);
  }

  /** Undefined if some have been missed, as when the cursor is from an earlier run of the agent. */
  since(cursor: string): Announcement[] | undefined {
    const [run, count] = cursor.split(' ');
    const newer = this.#count - Number(count);
    return run === this.#run && newer >= 0 && newer <= this.#recent.length
      ? this.#recent.slice(this.#recent.length - newer)
      : undefined;
  }

  /** Returns the function that removes the waiter. */
  onNews(waiter: (woken: boolean) => void): () => void {
    this.#waiting.add(waiter);
    return () => void this.#waiting.delete(waiter);
  }
}
