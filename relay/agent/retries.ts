/* When an agent tries for a channel again, and whether it then asks for a stream or for batches. */
import type { Limits } from '../../contracts/limits.ts';
import { type Ending, HELLO_WAIT_MS } from './downlink.ts';

/** A channel that lasted this long was healthy, so the next reconnect starts from the shortest wait. */
const HEALTHY_MS = 2000;

/** A proxy that buffered may have been mended, so a reconnect after this long tries a plain stream again. */
const BATCHED_FOR_MS = 3_600_000;

/** For this long after it was down, a gateway that is slow to say hello is taken to be busy with returning agents. */
const CROWDED_FOR = { ms: 45_000, returnWindows: 6 };

/** A crowd that came straight back would time out again. This many failures spread it over 16 s, by default. */
const CROWDED_FAILURES = 6;

/** A lost channel may be this agent's alone, so the first try comes within this part of the return window. */
const FIRST_TRY_PART = 1 / 4;

export interface Attempt extends Ending {
  /** From the request to the end. */
  tookMs: number;
  /** From the hello to the end. Absent if there was none. */
  heldMs?: number | undefined;
}

export class Retries {
  /** How long the replica's agents need to return, as its last heartbeat said. */
  returnWindowMs = 0;
  readonly #limits: Limits;
  #failures = 0;
  #hadChannel = false;
  #downAt = -Infinity;
  #batchedUntil = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Whether the channel is fetched in batches, because something on the way holds a stream back. */
  batched(now = performance.now()): boolean {
    return this.#batchedUntil > now;
  }

  /** The wait before the next try. It is anywhere under a ceiling, so that agents that dropped together return apart. */
  after(attempt: Attempt, now = performance.now(), random = Math.random()): number {
    const { tookMs, heldMs, refused, unreached, reconnectInMs } = attempt;
    const { reconnectMinMs, reconnectMaxMs } = this.#limits;
    const batched = this.batched(now - tookMs);
    const greeted = heldMs !== undefined;
    this.#hadChannel ||= greeted;

    // A long wait without a hello is what a proxy that buffers looks like, whoever gave up first.
    const slow = !greeted && !unreached && tookMs > HELLO_WAIT_MS / 2;
    const lostInCrowd = greeted && reconnectInMs === undefined && this.returnWindowMs > HELLO_WAIT_MS / 2;
    if (this.#hadChannel && !batched && (reconnectInMs || lostInCrowd || (!greeted && !slow))) this.#downAt = now;
    const crowdedForMs = Math.max(CROWDED_FOR.ms, CROWDED_FOR.returnWindows * this.returnWindowMs);
    const heldUp = slow && now - this.#downAt > crowdedForMs;
    if (heldUp) this.#batchedUntil = batched ? 0 : now + BATCHED_FOR_MS;

    if (reconnectInMs !== undefined || (heldMs ?? 0) > HEALTHY_MS) this.#failures = 0;
    if (slow && this.#hadChannel && (batched || !heldUp)) this.#failures = Math.max(this.#failures, CROWDED_FAILURES);
    const failures = this.#failures++;
    if (heldUp && !batched) return 0;
    const doubledMs = refused ? Infinity : reconnectMinMs * 2 ** failures;
    const spreadMs = this.returnWindowMs * (failures === 0 ? FIRST_TRY_PART : 1);
    return reconnectInMs ?? random * Math.min(reconnectMaxMs, Math.max(doubledMs, spreadMs));
  }
}
