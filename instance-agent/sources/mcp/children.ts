import type { Logger } from 'pino';
import { describeError } from '../../../contracts/failure.ts';
import { type Refusal, refuse } from '../../../contracts/refusals.ts';
import type { Connection } from './connection.ts';
import type { Session } from './session.ts';

/** After each failure in a row the next start waits twice as long, from the first of these to the second. */
const BACKOFF_MS = [250, 30_000] as const;

/** A server that has run this long, or has answered a call, is no longer failing. */
const STABLE_MS = 10_000;

/** One running server, and how it is being used. */
export class Child {
  readonly connection: Connection;
  readonly session: Promise<Session>;
  readonly startedAt = performance.now();
  users = 0;
  usedAt = performance.now();
  answered = false;
  stopping = false;

  constructor(connection: Connection, session: Promise<Session>) {
    this.connection = connection;
    this.session = session;
  }
}

/** The bound on server processes, shared by all sources. */
export class ChildLimit {
  readonly #children = new Map<Child, () => void>();
  readonly #max: number;

  constructor(max: number) {
    this.#max = max;
  }

  /** Makes room for one more by stopping the child that has been idle longest, if it has to and can. */
  makeRoom(): Refusal | undefined {
    if (this.#children.size < this.#max) return undefined;
    const [idlest] = [...this.#children]
      .filter(([child]) => child.users === 0)
      .toSorted(([a], [b]) => a.usedAt - b.usedAt);
    if (!idlest) return refuse('instance_busy', `All ${this.#max} server processes are in use (children).`);
    idlest[1]();
    return undefined;
  }

  add(child: Child, stop: () => void): void {
    this.#children.set(child, stop);
  }

  delete(child: Child): void {
    this.#children.delete(child);
  }
}

export interface ChildrenOptions {
  source: string;
  idleSeconds: number;
  limit: ChildLimit;
  log: Logger;
}

/** Starts a server. It calls `onClose` when the server has ended, and may throw if it cannot even try. */
export type Launch = (onClose: (cause: string) => void) => Child;

/** The running servers of one source, by whose they are. Each starts on first use, and again after it has died. */
export class Children {
  readonly #options: ChildrenOptions;
  readonly #running = new Map<string, Child>();
  readonly #failures = new Map<string, { count: number; retryAt: number }>();
  readonly #stopping = new Set<Promise<void>>();
  readonly #timer: NodeJS.Timeout;

  constructor(options: ChildrenOptions) {
    this.#options = options;
    this.#timer = setInterval(() => this.#stopIdle(), 1000).unref();
  }

  /** How long until the server under `key` may be started again. */
  backoffMs(key: string): number {
    return this.#running.has(key) ? 0 : Math.max(0, (this.#failures.get(key)?.retryAt ?? 0) - performance.now());
  }

  /** The child under `key`, started if need be. It is kept until `release`. */
  hold(key: string, launch: Launch): Child | Refusal {
    const child = this.#running.get(key) ?? this.#options.limit.makeRoom() ?? this.#start(key, launch);
    if (child instanceof Child) child.users++;
    return child;
  }

  release(child: Child): void {
    child.users--;
    child.usedAt = performance.now();
  }

  unavailable(): Refusal {
    return refuse('source_unavailable', `The server behind "${this.#options.source}" is not running.`);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const [key, child] of this.#running) this.#stop(key, child);
    await Promise.all(this.#stopping);
  }

  #start(key: string, launch: Launch): Child | Refusal {
    try {
      const child = launch((cause) => this.#failed(key, child, cause));
      child.session.catch((error: unknown) => this.#failed(key, child, describeError(error)));
      this.#running.set(key, child);
      this.#options.limit.add(child, () => this.#stop(key, child));
      return child;
    } catch (error) {
      this.#backOff(key, describeError(error));
      return this.unavailable();
    }
  }

  #failed(key: string, child: Child, cause: string): void {
    if (child.stopping) return;
    this.#stop(key, child);
    if (child.answered || performance.now() - child.startedAt > STABLE_MS) this.#failures.delete(key);
    this.#backOff(key, cause);
  }

  #backOff(key: string, cause: string): void {
    const { source, log } = this.#options;
    const count = this.#failures.get(key)?.count ?? 0;
    const retryAt = performance.now() + Math.min(BACKOFF_MS[0] * 2 ** count, BACKOFF_MS[1]);
    this.#failures.set(key, { count: count + 1, retryAt });
    log.error({ source }, `The server behind "${source}" stopped. ${cause}`);
  }

  #stopIdle(): void {
    const idleMs = this.#options.idleSeconds * 1000;
    for (const [key, child] of this.#running) {
      if (idleMs > 0 && child.users === 0 && performance.now() - child.usedAt > idleMs) this.#stop(key, child);
    }
  }

  #stop(key: string, child: Child): void {
    child.stopping = true;
    this.#running.delete(key);
    this.#options.limit.delete(child);
    const stopping = child.connection.close().finally(() => this.#stopping.delete(stopping));
    this.#stopping.add(stopping);
  }
}
