import type { Writable } from 'node:stream';
import { Outbox } from './outbox.ts';

/**
 * An outbox that drains into a stream no faster than the stream takes it, so that a small frame waits behind at most
 * one part of a large one. `encode` turns a batch of packets into the text to write.
 */
export function outboxInto(stream: Writable, maxBulkUnits: number, encode: (packets: string[]) => string): Outbox {
  const flush = (): void => {
    while (stream.writable && !stream.writableNeedDrain) {
      const batch = (outbox.small.units > 0 ? outbox.small : outbox.bulk).take();
      if (batch.length === 0) return;
      stream.write(encode(batch));
    }
  };
  const outbox = new Outbox(maxBulkUnits, flush);
  stream.on('drain', flush);
  return outbox;
}
