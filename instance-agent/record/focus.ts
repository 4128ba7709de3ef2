import { LRUCache } from 'lru-cache';
import type { Call } from '../sources/source.ts';

/** Past this many sessions the least recently used loses its focus, and has to name its domain again. */
const MAX_SESSIONS = 10_000;

/** The domain that each person's session has chosen. It is kept in memory only. */
export class Focus {
  readonly #domains = new LRUCache<string, string>({ max: MAX_SESSIONS });

  get(call: Call): string | undefined {
    const holder = holderOf(call);
    return holder && this.#domains.get(holder);
  }

  /** False if the call belongs to no session. */
  set(call: Call, domain: string): boolean {
    const holder = holderOf(call);
    if (holder) this.#domains.set(holder, domain);
    return holder !== undefined;
  }
}

function holderOf({ caller, client }: Call): string | undefined {
  return client.session ? `${caller.member.id} ${client.session}` : undefined;
}
