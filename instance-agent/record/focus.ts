import { LRUCache } from 'lru-cache';
import type { Call } from '../sources/source.ts';

/** Past this many sessions the least recently used loses its focus, and has to name its domain again. */
const MAX_SESSIONS = 10_000;

/** The domain that each person's session has chosen. It is kept in memory only. */
export class Focus {
  readonly #choices = new LRUCache<string, { domain: string; callId: string }>({ max: MAX_SESSIONS });

  /** A write waits for the journal and its turn, so a later choice can overtake it. It then has no focus. */
  get(call: Call): string | undefined {
    const holder = holderOf(call);
    const choice = holder === undefined ? undefined : this.#choices.get(holder);
    // Call ids sort by time.
    return call.writes && choice && call.id < choice.callId ? undefined : choice?.domain;
  }

  /** False if the call belongs to no session. */
  set(call: Call, domain: string): boolean {
    const holder = holderOf(call);
    if (holder && this.#choices.get(holder)?.domain !== domain) this.#choices.set(holder, { domain, callId: call.id });
    return holder !== undefined;
  }
}

function holderOf({ caller, client }: Call): string | undefined {
  return client.session ? `${caller.member.id} ${client.session}` : undefined;
}
