import type { Logger } from 'pino';
import type { Limits } from '../contracts/limits.ts';
import { type Answerer, Callee, type Send } from './callee.ts';
import { Caller, type Route } from './caller.ts';
import { Assembler, replicaOf } from './packets.ts';

/** How much of large frames one peer may have waiting in any one buffer, in UTF-16 units: a few of the largest. */
export function bufferUnits(limits: Limits): number {
  return 3 * Math.max(limits.resultBytes, limits.requestBytes);
}

export interface EndpointOptions {
  route: () => Route | undefined;
  send: Send;
  answer: Answerer;
  /** How many of the peer's calls are held at once. By default, far more than an instance lets run. */
  maxIncoming?: number;
  limits: Limits;
  log: Logger;
}

/** One side of a conversation with one peer, whatever carries its packets. Each side can call the other. */
export class Endpoint {
  readonly caller: Caller;
  readonly callee: Callee;
  readonly #assembler: Assembler;

  constructor({ route, send, answer, maxIncoming, limits, log }: EndpointOptions) {
    const units = bufferUnits(limits);
    // The agent enforces `callsInFlight` itself, with exemptions. This bound only protects memory.
    this.caller = new Caller(route, { maxCalls: 8 * limits.callsInFlight, maxUnits: units });
    const maxCalls = maxIncoming ?? 256 * limits.callsInFlight;
    this.callee = new Callee({ answer, send, maxCalls, maxKeptUnits: 4 * units, log });
    this.#assembler = new Assembler(units);
  }

  receive(packet: string): void {
    const frame = this.#assembler.take(packet);
    if (!frame) return;
    this.caller.receive(frame);
    this.callee.receive(replicaOf(packet), frame);
  }

  /** Runs the timers of both halves, and says whether anything is still going on. */
  tick(): boolean {
    const now = performance.now();
    this.caller.tick(now);
    this.callee.sweep(now);
    return this.#assembler.sweep(now) || !this.caller.idle || !this.callee.idle;
  }
}
