import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import type { BusFaults } from './bus.ts';

const ADDRESS_ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const ADDRESS_LENGTH = 10;

type Handler = (text: string, from: string) => void;

/** The receiving end of any bus: a replica's address, and its handlers. */
export class Mailbox {
  readonly address = randomAddress();
  readonly faults: BusFaults = { dropped: 0, unreadable: 0, malformed: 0, unhandled: 0 };
  readonly #handlers = new Map<string, Handler>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  subscribe(topic: string, handler: Handler): void {
    if (this.#handlers.has(topic)) throw new Error(`The topic ${topic} already has a handler.`);
    this.#handlers.set(topic, handler);
  }

  /** A topic without a handler is skipped: it may come from a newer replica. */
  deliver(from: string, topic: string, text: string): void {
    try {
      this.#handlers.get(topic)?.(text, from);
    } catch (error) {
      this.faults.unhandled++;
      this.#log.error({ err: error, topic, from }, 'A bus handler failed');
    }
  }

  /** For senders in this process, so that a handler never runs inside `send`. */
  deliverSoon(from: string, topic: string, text: string): void {
    setImmediate(() => this.deliver(from, topic, text));
  }

  close(): void {
    this.#handlers.clear();
  }
}

function randomAddress(): string {
  return Array.from({ length: ADDRESS_LENGTH }, () => ADDRESS_ALPHABET[randomInt(ADDRESS_ALPHABET.length)]).join('');
}
