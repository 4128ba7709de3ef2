import { LRUCache } from 'lru-cache';

/** What the store said is believed for this long. With the recheck of open streams, a change bites within 2 s. */
const FRESH_MS = 1000;

/** Remembers answers of the store for a moment. Concurrent lookups of one key share one query; failures are not kept. */
export class Recent<Value> {
  readonly #answers: LRUCache<string, Promise<Value>>;
  readonly #load: (key: string) => Promise<Value>;

  constructor(load: (key: string) => Promise<Value>, freshMs = FRESH_MS) {
    this.#answers = new LRUCache({ max: 20_000, ttl: freshMs, ttlResolution: 0 });
    this.#load = load;
  }

  get(key: string): Promise<Value> {
    return this.#answers.get(key) ?? this.reload(key);
  }

  reload(key: string): Promise<Value> {
    const answer = this.#load(key);
    this.#answers.set(key, answer);
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }

  clear(): void {
    this.#answers.clear();
  }
}
