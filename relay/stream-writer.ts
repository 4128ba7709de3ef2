import type { Writable } from 'node:stream';
import { Outbox } from './outbox.ts';

/** `writable` will not do: on an HTTP response it stays true, and a write after the end raises an `error` event. */
export function hasEnded(stream: Writable): boolean {
  return stream.writableEnded || stream.destroyed;
}

/**
 * An outbox that drains into a stream no faster than the stream takes it, so that a small frame waits behind at most
 * one part of a large one. `encode` turns a batch of packets into the text to write. Once the stream has ended its
 * packets are taken and dropped, so that no sender goes on believing them queued.
 */
export function outboxInto(stream: Writable, maxBulkUnits: number, encode: (packets: string[]) => string): Outbox {
  const flush = (): void => {
    while (hasEnded(stream) || !stream.writableNeedDrain) {
      const batch = (outbox.small.units > 0 ? outbox.small : outbox.bulk).take();
      if (batch.length === 0) return;
      if (!hasEnded(stream)) stream.write(encode(batch));
    }
  };
  const outbox = new Outbox(maxBulkUnits, flush);
  stream.on('drain', flush).on('close', flush);
  return outbox;
}
