import type { Logger } from 'pino';
import { describeError } from '../../../contracts/failure.ts';
import { type Refusal, refuse } from '../../../contracts/refusals.ts';
import type { Health } from '../source.ts';
import { Child } from './child.ts';
import { NeedsSignIn } from './session.ts';

/** After each failure in a row the next start waits twice as long, from the first of these to the second. */
const BACKOFF_MS = [250, 30_000] as const;

/** A server that has run this long, or has answered a call, is no longer failing. */
const STABLE_MS = 10_000;

/** The bound on server processes and sessions, shared by all sources. */
export class ChildLimit {
  readonly #children = new Map<Child, () => void>();
  readonly #max: number;

  constructor(max: number) {
    this.#max = max;
  }

  /** Makes room for one more by stopping the child that has been idle longest, if it has to and can. */
  makeRoom(): Refusal | undefined {
    if (this.#children.size < this.#max) return undefined;
    const [idlest] = [...this.#children].filter(([child]) => child.idle).toSorted(([a], [b]) => a.usedAt - b.usedAt);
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
  /** The child under this key takes no more calls. */
  onGone: (key: string, child: Child) => void;
  log: Logger;
}

/** Starts a server. It calls `onClose` when the server has ended, and may throw if it cannot even try. */
export type Launch = (onClose: (cause: string) => void) => Child | Refusal;

interface Failing {
  count: number;
  retryAt: number;
  cause: unknown;
}

/** The running servers of one source, by whose they are. Each starts on first use, and again after it has died. */
export class Children {
  health: Health = { state: 'starting' };
  lastFailure: Health | undefined;
  readonly #options: ChildrenOptions;
  readonly #running = new Map<string, Child>();
  /** Children that only finish the calls that they have. */
  readonly #retired = new Set<Child>();
  readonly #failures = new Map<string, Failing>();
  readonly #stopping = new Set<Promise<void>>();
  readonly #timer: NodeJS.Timeout;
  #closed = false;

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
    if (this.#closed) return this.unavailable(key);
    const child = this.#running.get(key) ?? this.#start(key, launch);
    if (child instanceof Child) child.users++;
    return child;
  }

  release(child: Child): void {
    child.users--;
    child.usedAt = performance.now();
    if (child.users === 0 && this.#retired.has(child)) this.#stop(child);
  }

  /** The next call under `key` gets a new child, at once. The present one stops when its calls have ended. */
  retire(key: string, child = this.#running.get(key)): void {
    this.#failures.delete(key);
    if (!child || child.stopping) return;
    this.#unlist(key, child);
    if (child.users === 0) this.#stop(child);
    else this.#retired.add(child);
  }

  /** Stops a child that has died or is of no more use, and tells the owner why. */
  fail(key: string, child: Child, cause: unknown): void {
    if (child.stopping) return;
    this.#unlist(key, child);
    this.#stop(child);
    if (child.answered || performance.now() - child.startedAt > STABLE_MS) this.#failures.delete(key);
    this.#backOff(key, cause);
  }

  /** What a caller is told. The cause is for the owner alone, since it quotes the server. */
  unavailable(key: string): Refusal {
    const { source } = this.#options;
    return this.#failures.get(key)?.cause instanceof NeedsSignIn
      ? refuse('source_needs_sign_in', `The server behind "${source}" asks for its own sign-in.`)
      : refuse('source_unavailable', `The server behind "${source}" is not running, or cannot be reached.`);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    for (const child of [...this.#running.values(), ...this.#retired]) this.#stop(child);
    await Promise.all(this.#stopping);
  }

  #start(key: string, launch: Launch): Child | Refusal {
    try {
      const child: Child | Refusal =
        this.#options.limit.makeRoom() ?? launch((cause) => this.fail(key, child as Child, cause));
      if (!(child instanceof Child)) return child;
      child.session.then(
        () => (this.health = { state: 'ready' }),
        (error: unknown) => this.fail(key, child, error),
      );
      this.#running.set(key, child);
      this.#options.limit.add(child, () => this.retire(key, child));
      return child;
    } catch (error) {
      this.#backOff(key, error);
      return this.unavailable(key);
    }
  }

  #backOff(key: string, cause: unknown): void {
    const { source, log } = this.#options;
    const earlier = this.#failures.get(key);
    const count = earlier?.count ?? 0;
    const detail = describeError(cause);
    this.#failures.set(key, {
      count: count + 1,
      retryAt: performance.now() + Math.min(BACKOFF_MS[0] * 2 ** count, BACKOFF_MS[1]),
      cause,
    });
    this.health = this.lastFailure = { state: 'failing', detail };
    if (!earlier || describeError(earlier.cause) !== detail)
      log.error({ source }, `The server behind "${source}" is not working. ${detail}`);
  }

  #stopIdle(): void {
    const idleMs = this.#options.idleSeconds * 1000;
    for (const [key, child] of this.#running) {
      if (idleMs > 0 && child.idle && performance.now() - child.usedAt > idleMs) this.retire(key, child);
    }
  }

  #unlist(key: string, child: Child): void {
    if (this.#running.get(key) !== child) return;
    this.#running.delete(key);
    this.#options.onGone(key, child);
  }

  #stop(child: Child): void {
    child.stopping = true;
    this.#retired.delete(child);
    this.#options.limit.delete(child);
    const stopping = child.connection.wire.close().finally(() => this.#stopping.delete(stopping));
    this.#stopping.add(stopping);
  }
}
