import type { Sweep } from './store.ts';

/** One call of `follow` takes about this long, unless the sweep ends sooner. */
export const FOLLOW_MS = 1000;

export interface JobRedis {
  url: string;
  /** Starts every key. */
  prefix: string;
}

/** Gets a sweep's steps run: as jobs on Redis, or in the foreground. */
export interface SweepDriver {
  readonly foreground: boolean;
  /** Brings the sweep's state up to date, and runs no step. True if it is still running. */
  review(sweep: Sweep): Promise<boolean>;
  /** Gives the sweep a moment to advance. */
  follow(sweep: Sweep): Promise<void>;
  close(): Promise<void>;
}
