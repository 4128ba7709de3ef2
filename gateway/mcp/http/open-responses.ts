import { setTimeout as sleep } from 'node:timers/promises';
import type { Refusal } from '../../../contracts/refusals.ts';
import type { Exchange } from '../exchange.ts';
import { Rejection } from '../inbound.ts';
import type { McpResponse } from './response.ts';

const RECHECK_MS = 500;

/** Longer than the default hand-off time, so that most responses stay plain JSON, and shorter than proxies wait. */
const KEEP_ALIVE_MS = 25_000;

export interface OpenResponse {
  response: McpResponse;
  exchanges: Exchange[];
  /** Checks the caller's token, account and membership as for a new request. */
  recheck: () => Promise<Refusal | undefined>;
  quietSince: number;
}

/** The responses that this replica has not finished. They end as soon as their caller loses the right to them. */
export class OpenResponses {
  readonly #open = new Set<OpenResponse>();
  readonly #timer = setInterval(() => this.#open.forEach((open) => void this.#tend(open)), RECHECK_MS);

  add(open: OpenResponse): void {
    this.#open.add(open);
  }

  delete(open: OpenResponse): void {
    this.#open.delete(open);
  }

  /** Has every call answered now, with its handle if it is still running, and waits up to `graceMs` for that. */
  async drain(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    const asked = new WeakSet<OpenResponse>();
    while (this.#open.size > 0 && performance.now() < deadline) {
      // Most calls end by themselves within this pause, with their result.
      const waiting = [...this.#open].filter((open) => !asked.has(open));
      await sleep(100);
      for (const open of waiting) {
        asked.add(open);
        for (const exchange of open.exchanges) exchange.handOff();
      }
    }
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #tend(open: OpenResponse): Promise<void> {
    if (performance.now() - open.quietSince > KEEP_ALIVE_MS) {
      open.quietSince = performance.now();
      open.response.keepAlive();
    }
    // While the store is down nothing can be revoked either.
    const refusal = await open.recheck().catch(() => undefined);
    if (!refusal) return;
    const message = `${refusal.message} The call had already been sent, and may have taken effect.`;
    const rejection = Rejection.of({ ...refusal, message });
    open.response.abort(rejection.httpStatus, rejection.response({ id: open.exchanges[0]?.requestId }));
    for (const exchange of open.exchanges) exchange.withdraw();
  }
}
