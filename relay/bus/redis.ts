import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { DEFAULT_REDIS_PREFIX } from '../../contracts/addresses.ts';
import { describeError } from '../../contracts/failure.ts';
import { decodeBatch } from './batch.ts';
import type { Bus } from './bus.ts';
import { Mailbox } from './mailbox.ts';
import { openConnection } from './redis-connection.ts';
import { Inboxes, type InboxEntry } from './redis-inboxes.ts';
import { Outbox } from './redis-outbox.ts';
import { troubleLog } from './trouble-log.ts';

/** After a failed read, the next one waits this long. */
const REREAD_MS = 50;
/** Repeats are recognised from this many senders. Each start of a replica is a new sender. */
const REMEMBERED_SENDERS = 4096;

export interface RedisBusOptions {
  url: string;
  /** Starts every key, so that fleets can share a Redis. */
  prefix?: string;
  log: Logger;
}

/** The bus on Redis Streams. Throws a `Failure` for a wrong URL, password or certificate. Outages mend themselves. */
export async function connectRedisBus({ url, prefix = DEFAULT_REDIS_PREFIX, log }: RedisBusOptions): Promise<Bus> {
  const writer = await openConnection(url, log);
  // A blocking read occupies its connection.
  const reader = await openConnection(url, log).catch((error: unknown) => {
    writer.disconnect();
    throw error;
  });
  const mailbox = new Mailbox(log);
  const self = mailbox.address;
  const outbox = new Outbox(self, new Inboxes(writer, prefix), mailbox.faults, log);
  const closing = new AbortController();
  const reading = readInbox(new Inboxes(reader, prefix), mailbox, log, closing.signal);

  return {
    replica: self,
    faults: mailbox.faults,
    isConnected: () => writer.status === 'ready' && reader.status === 'ready',
    send(replica, topic, text) {
      if (closing.signal.aborted) return;
      if (replica === self) mailbox.deliverSoon(self, topic, text);
      else outbox.send(replica, topic, text);
    },
    subscribe: (topic, handler) => mailbox.subscribe(topic, handler),
    flushed: () => outbox.flushed(),
    async close() {
      closing.abort();
      mailbox.close();
      await outbox.flushed();
      writer.disconnect();
      reader.disconnect();
      await reading;
    },
  };
}

async function readInbox(inboxes: Inboxes, mailbox: Mailbox, log: Logger, closing: AbortSignal): Promise<void> {
  const unreadable = troubleLog(log, 'Cannot receive from other replicas', () => ++mailbox.faults.unreadable);
  const malformed = troubleLog(log, 'Skipped an inbox entry', () => ++mailbox.faults.malformed);
  const lastSequences = new LRUCache<string, number>({ max: REMEMBERED_SENDERS });

  function deliver(entry: InboxEntry): void {
    const batch = decodeBatch(entry.batch);
    if (!batch) return malformed(`${entry.id} is not a batch of messages.`);
    // An entry comes again if its removal was lost, with a connection or in a failover.
    if (batch.sequence <= (lastSequences.get(batch.from) ?? 0)) return;
    lastSequences.set(batch.from, batch.sequence);
    for (const { topic, text } of batch.messages) mailbox.deliver(batch.from, topic, text);
  }

  let entries: InboxEntry[] = [];
  while (!closing.aborted) {
    try {
      // One round trip removes what was delivered and waits for more.
      [, entries] = await Promise.all([inboxes.remove(mailbox.address, entries), inboxes.read(mailbox.address)]);
      entries.forEach(deliver);
    } catch (error) {
      if (closing.aborted) return;
      entries = [];
      unreadable(describeError(error));
      await sleep(REREAD_MS);
    }
  }
}
