import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { InFlight } from '../../../contracts/in-flight.ts';
import type { Limits } from '../../../contracts/limits.ts';
import type { Refusal } from '../../../contracts/refusals.ts';
import { type Entrant, placeOf } from '../../auth/gate.ts';
import type { Exchange } from '../exchange.ts';
import type { McpResponse } from './response.ts';

const RECHECK_MS = 500;

/** Longer than the default hand-off time, so that most responses stay plain JSON, and shorter than proxies wait. */
const KEEP_ALIVE_MS = 25_000;

/** A client that reads nothing of its finished response for this long is disconnected. */
const STALL_MS = 30_000;

/** Most calls end by themselves within this time, with their result, and need no handing off. */
const HURRY_MS = 500;

/**
 * How many of the largest results a Director's clients may leave unread. Past the first number new requests are
 * refused. Calls that were running by then still return, so past the second, connections are closed.
 */
const UNREAD_RESULTS = { refuse: 4, disconnect: 8 };

export interface OpenResponse {
  raw: ServerResponse;
  response: McpResponse;
  exchanges: Exchange[];
  admitted: Entrant;
  /** Checks the caller's token, account and membership as for a new request, and brings `admitted` up to date. */
  recheck: () => Promise<Refusal | undefined>;
  /** Runs if the client goes before the response has ended. */
  onAbandoned: () => void;
  /** When it was first found open, or last kept alive. */
  quietSince?: number;
}

/** The responses that this replica has not finished. They end as soon as their caller loses the right to them. */
export class OpenResponses {
  readonly #open = new InFlight<number, OpenResponse>();
  readonly #timer = setInterval(() => this.#tend(), RECHECK_MS);
  readonly #resultBytes: number;
  readonly #drops: { response: number };
  #added = 0;
  #hurried = false;
  #unread = new Map<string, number>();

  constructor({ resultBytes }: Limits, drops: { response: number }) {
    this.#resultBytes = resultBytes;
    this.#drops = drops;
  }

  add(open: OpenResponse): void {
    const serial = this.#added++;
    const closed = (): void => {
      this.#open.delete(serial);
      if (!open.raw.writableEnded) open.onAbandoned();
    };
    this.#open.set(serial, open);
    if (this.#hurried) this.#hurry(open);
    if (open.raw.closed) closed();
    else open.raw.on('close', closed);
  }

  /** Whether a Director's clients had too much left to read, at the last look. */
  isBehind(directorId: string): boolean {
    return (this.#unread.get(directorId) ?? 0) > UNREAD_RESULTS.refuse * this.#resultBytes;
  }

  /** How many of the streams that only listen are at an instance, and how many of those are one Director's. */
  listeners(admitted: Entrant): { atInstance: number; own: number } {
    const there = [...this.#open.values()].filter(
      (open) => placeOf(open.admitted) === placeOf(admitted) && open.exchanges[0]?.listening,
    );
    return {
      atInstance: there.length,
      own: there.filter((open) => open.admitted.director.id === admitted.director.id).length,
    };
  }

  /** From now on each response is answered at once, with a handle if its call takes long. */
  hurry(): void {
    this.#hurried = true;
    for (const open of this.#open.values()) this.#hurry(open);
  }

  /** Waits up to `graceMs` for every response to be sent. */
  async drain(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    while (this.#open.size > 0 && performance.now() < deadline) await sleep(20);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #hurry({ raw, exchanges }: OpenResponse): void {
    setTimeout(() => raw.writableEnded || exchanges.forEach((exchange) => exchange.handOff()), HURRY_MS);
  }

  #disconnect(raw: ServerResponse): void {
    if (!raw.destroyed) this.#drops.response++;
    raw.destroy();
  }

  #tend(): void {
    const now = performance.now();
    this.#unread = new Map();
    for (const open of this.#open.values()) {
      const { raw, admitted } = open;
      const unread = (this.#unread.get(admitted.director.id) ?? 0) + raw.writableLength;
      if (unread > UNREAD_RESULTS.disconnect * this.#resultBytes) {
        this.#disconnect(raw);
        continue;
      }
      this.#unread.set(admitted.director.id, unread);
      if (raw.writableEnded) {
        if (raw.socket?.timeout !== STALL_MS) raw.setTimeout(STALL_MS, () => this.#disconnect(raw));
        continue;
      }
      if (now - (open.quietSince ??= now) > KEEP_ALIVE_MS) {
        open.quietSince = now;
        open.response.keepAlive();
      }
      // While the store is down nothing can be revoked either.
      open.recheck().then(
        (refusal) => refusal && open.exchanges.forEach((exchange) => exchange.cutOff(refusal)),
        () => {},
      );
    }
  }
}
