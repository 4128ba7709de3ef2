import type { Redis } from 'ioredis';

/** An inbox that holds this much refuses more. It fits 32 payloads of 8 MB at once. */
export const INBOX_BYTES = 320 * 1024 * 1024;
/** An inbox that nobody reads for this long is deleted. Sending to it does not put that off. */
export const INBOX_TTL_MS = 30_000;
/** An idle read returns this often, which tells a quiet connection from a dead one. */
export const READ_BLOCK_MS = 2000;
const ENTRIES_PER_READ = 256;

// A stream can be capped only by its number of entries, so a counter beside it holds its size. Both exist only while
// something is unread, which also clears any error in the counter.
const APPEND = `
local stream, size, batch = KEYS[1], KEYS[2], ARGV[1]
if (redis.call('GET', size) or 0) + #batch > ${INBOX_BYTES} then return 0 end
redis.call('XADD', stream, '*', 'batch', batch)
redis.call('INCRBY', size, #batch)
for _, key in ipairs(KEYS) do
  if redis.call('PTTL', key) < 0 then redis.call('PEXPIRE', key, ${INBOX_TTL_MS}) end
end
return 1`;

const REMOVE = `
local stream, size, bytes = KEYS[1], KEYS[2], ARGV[1]
if redis.call('XDEL', stream, unpack(ARGV, 2)) > 0 then redis.call('DECRBY', size, bytes) end
if redis.call('XLEN', stream) == 0 then return redis.call('DEL', stream, size) end
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ${INBOX_TTL_MS}) end`;

export interface InboxEntry {
  id: string;
  batch: string;
}

/** The replicas' inboxes, one stream each, through one connection. Commands run in the order of the calls. */
export class Inboxes {
  readonly #redis: Redis;
  readonly #prefix: string;

  constructor(redis: Redis, prefix: string) {
    this.#redis = redis;
    this.#prefix = prefix;
  }

  /** False if the inbox is full. */
  async append(replica: string, batch: string): Promise<boolean> {
    return (await this.#redis.eval(APPEND, 2, ...this.#keys(replica), batch)) === 1;
  }

  /**
   * Waits for the oldest entries, which come again until they are removed. There is no cursor, since a failover can
   * rewind ids and would leave a cursor waiting in the future.
   */
  async read(replica: string): Promise<InboxEntry[]> {
    const [stream] = this.#keys(replica);
    const reply = await this.#redis.xread('COUNT', ENTRIES_PER_READ, 'BLOCK', READ_BLOCK_MS, 'STREAMS', stream, '0');
    return (reply?.[0]?.[1] ?? []).map(([id, [, batch = '']]) => ({ id, batch }));
  }

  async remove(replica: string, entries: readonly InboxEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const bytes = entries.reduce((sum, { batch }) => sum + Buffer.byteLength(batch), 0);
    await this.#redis.eval(REMOVE, 2, ...this.#keys(replica), bytes, ...entries.map(({ id }) => id));
  }

  #keys(replica: string): [stream: string, size: string] {
    return [`${this.#prefix}:inbox:${replica}`, `${this.#prefix}:inbox-bytes:${replica}`];
  }
}
