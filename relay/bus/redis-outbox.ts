import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { describeError } from '../../contracts/failure.ts';
import { encodeHeader, encodeMessage } from './batch.ts';
import type { BusFaults } from './bus.ts';
import { INBOX_BYTES, type Inboxes } from './redis-inboxes.ts';
import { troubleLog } from './trouble-log.ts';

/** A batch this long leaves before the turn ends, so that no single command holds Redis up. */
const BATCH_CHARACTERS = 256 * 1024;
/** With this much written and not yet acknowledged, further batches are dropped. */
const UNACKNOWLEDGED_CHARACTERS = INBOX_BYTES;

/** Gathers each turn's messages into one batch for each receiver, and appends it to that receiver's inbox. */
export class Outbox {
  readonly #self: string;
  readonly #inboxes: Inboxes;
  readonly #dropped: (cause: string) => void;
  readonly #gathering = new Map<string, string>();
  readonly #writes = new Set<Promise<void>>();
  #scheduled = false;
  #sequence = 0;
  #unacknowledged = 0;

  constructor(self: string, inboxes: Inboxes, faults: BusFaults, log: Logger) {
    this.#self = self;
    this.#inboxes = inboxes;
    this.#dropped = troubleLog(log, 'Dropped messages for another replica', () => ++faults.dropped);
  }

  send(replica: string, topic: string, text: string): void {
    const messages = (this.#gathering.get(replica) ?? '') + encodeMessage(topic, text);
    if (messages.length >= BATCH_CHARACTERS) return this.#write(replica, messages);
    this.#gathering.set(replica, messages);
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      for (const [receiver, gathered] of this.#gathering) this.#write(receiver, gathered);
    });
  }

  async flushed(): Promise<void> {
    await endOfTurn();
    await Promise.all(this.#writes);
  }

  #write(replica: string, messages: string): void {
    this.#gathering.delete(replica);
    const { length } = messages;
    if (this.#unacknowledged + length > UNACKNOWLEDGED_CHARACTERS) return this.#dropped('Redis is not keeping up.');
    this.#unacknowledged += length;
    const write = this.#inboxes
      .append(replica, encodeHeader(this.#self, ++this.#sequence) + messages)
      .then(
        (accepted) => (accepted ? undefined : this.#dropped(`The inbox of ${replica} is full.`)),
        (error) => this.#dropped(describeError(error)),
      )
      .finally(() => {
        this.#unacknowledged -= length;
        this.#writes.delete(write);
      });
    this.#writes.add(write);
  }
}
