import { LRUCache } from 'lru-cache';
import type { Instance } from '../instance.ts';

const NOTE = 'session settings';

/** Past this much JSON, the sessions that have been silent longest lose their settings. */
const KEPT_UNITS = 1024 * 1024;

/** What a client of the 2025 era sets once for its session. A newer one sends it with each request. */
export interface Settings {
  logLevel?: string;
  subscriptions?: string[];
}

/** Replicas keep nothing of a session, so its settings live here, and on disk, to outlast a restart of either. */
export class SessionSettings {
  readonly #instance: Instance;
  readonly #settings = new LRUCache<string, Settings>({
    maxSize: KEPT_UNITS,
    sizeCalculation: (settings, key) => key.length + JSON.stringify(settings).length,
  });

  constructor(instance: Instance) {
    this.#instance = instance;
    for (const [key, settings] of instance.notes.get<[string, Settings][]>(NOTE) ?? [])
      this.#settings.set(key, settings);
  }

  get(personId: string, session: string | undefined): Settings | undefined {
    return session === undefined || this.#settings.size === 0
      ? undefined
      : this.#settings.get(`${personId} ${session}`);
  }

  /** The change holds in memory even if the disk takes nothing. */
  async change(personId: string, session: string | undefined, changes: Settings): Promise<void> {
    if (session === undefined) return;
    this.#settings.set(`${personId} ${session}`, { ...this.get(personId, session), ...changes });
    const { journal, notes } = this.#instance;
    await journal.commit(() => notes.set(NOTE, [...this.#settings.rentries()])).catch(() => {});
  }
}
