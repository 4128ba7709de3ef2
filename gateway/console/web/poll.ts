import { useEffect, useRef, useState } from 'preact/hooks';
import { Problem } from './api.ts';

/** For what changes while one watches. */
export const FAST_MS = 1000;
export const SLOW_MS = 10_000;
/** For what is audited each time that it is read: it is asked again only on `refresh` or a return to the tab. */
export const ON_DEMAND = Infinity;

/** After failures the pause doubles, up to this. */
const LONGEST_PAUSE_MS = 15_000;

export interface Polled<Data> {
  /** The last good answer. It outlives a later failure. */
  data: Data | undefined;
  /** Why the latest attempt failed. */
  problem: Problem | undefined;
  /** Asks again at once, as after a change. */
  refresh: () => void;
}

/**
 * Keeps `load`'s answer fresh while the tab is visible, with one request at a time. `keys` are the values that `load`
 * depends on, as JSON: when they change, the old answer is dropped.
 */
export function usePoll<Data>(load: () => Promise<Data>, everyMs: number, keys: unknown[] = []): Polled<Data> {
  const key = JSON.stringify(keys);
  const [state, setState] = useState<{ key: string; data?: Data; problem?: Problem }>({ key });
  const wake = useRef(() => {});

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;

    async function poll(): Promise<void> {
      let data: Data | undefined;
      let failures = 0;
      while (!signal.aborted) {
        // Made before the request, so that a change made during it is followed by another.
        const woken = new Promise<void>((resolve) => (wake.current = resolve));
        let problem: Problem | undefined;
        try {
          data = await load();
          failures = 0;
        } catch (error) {
          problem = Problem.from(error);
          failures += 1;
        }
        if (signal.aborted) return;
        setState({ key, data, problem });
        const pauseMs = Math.max(everyMs, Math.min(everyMs * 2 ** failures, LONGEST_PAUSE_MS));
        const timer = everyMs === ON_DEMAND ? undefined : setTimeout(wakeIfVisible, pauseMs);
        await woken;
        clearTimeout(timer);
      }
    }

    function wakeIfVisible(): void {
      if (!document.hidden) wake.current();
    }

    document.addEventListener('visibilitychange', wakeIfVisible, { signal });
    addEventListener('online', wakeIfVisible, { signal });
    void poll();
    return () => {
      stop.abort();
      wake.current();
    };
  }, [key, everyMs]);

  const { data, problem } = state.key === key ? state : {};
  return { data, problem, refresh: () => wake.current() };
}
