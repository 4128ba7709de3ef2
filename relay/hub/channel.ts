import type { Writable } from 'node:stream';
import type { Heartbeat, Hello } from '../../contracts/frames.ts';
import type { Outbox } from '../outbox.ts';
import { hasEnded, outboxInto } from '../stream-writer.ts';

export const SSE_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
} as const;

const encode = (packets: string[]): string => `data: ${packets.join('\ndata: ')}\n\n`;

/**
 * `closed`: by the agent or the network. `silent`: nothing came for too long. `replaced`: by a newer channel on this
 * replica. `unclaimed`: by one on another, a new join or a removal. `drained`: the replica sent its agents away.
 */
export type DisconnectCause = 'closed' | 'silent' | 'replaced' | 'unclaimed' | 'drained';

/** The gateway's end of one agent's SSE stream. */
export class Channel {
  readonly epoch: number;
  readonly boot: string;
  /** When a packet last came from this agent. */
  heardAt = performance.now();
  /** Why the channel ended, once it has. */
  cause: DisconnectCause = 'closed';
  /** Other replicas that route through this channel, to be told when it ends. */
  readonly watchers = new Set<string>();
  readonly #response: Writable;
  readonly #maxBulkUnits: number;
  /** Made on first use: most channels are idle. */
  #outbox: Outbox | undefined;

  constructor(response: Writable, hello: Hello, boot: string, maxBulkUnits: number) {
    this.epoch = hello.epoch;
    this.boot = boot;
    this.#response = response;
    this.#maxBulkUnits = maxBulkUnits;
    this.#announce('hello', hello);
  }

  send(packets: readonly string[], onTaken?: () => void): boolean {
    this.#outbox ??= outboxInto(this.#response, this.#maxBulkUnits, encode);
    return this.#outbox.push(packets, onTaken);
  }

  beat(heartbeat: Heartbeat): void {
    if (!this.#response.writableNeedDrain) this.#announce('heartbeat', heartbeat);
  }

  drain(reconnectInMs: number): void {
    this.cause = 'drained';
    this.#announce('drain', { reconnectInMs });
    this.#response.end();
  }

  close(cause: DisconnectCause = 'closed'): void {
    this.cause = cause;
    this.#response.destroy();
  }

  #announce(event: string, data: object): void {
    if (!hasEnded(this.#response)) this.#response.write(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
  }
}
