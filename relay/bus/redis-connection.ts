import { once } from 'node:events';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { describeError, Failure } from '../../contracts/failure.ts';
import { READ_BLOCK_MS } from './redis-inboxes.ts';

/** A connection that owes a reply and stays silent this long is replaced, and its commands fail. */
const SILENCE_MS = READ_BLOCK_MS + 3000;
const RECONNECT_STEP_MS = 50;
const RECONNECT_MAX_MS = 1000;

/**
 * Opens a connection that reconnects for ever, and meanwhile fails commands at once: none is queued or sent twice.
 * Log its errors only through `describeError`, since they carry their command, with its password or payload.
 */
export async function openConnection(url: string, log: Logger): Promise<Redis> {
  const address = URL.parse(url);
  if (!address?.host || !/^rediss?:$/.test(address.protocol)) {
    throw new Failure(
      'The Redis URL is not valid. Write redis://[USER:PASSWORD@]HOST[:PORT], or rediss:// for TLS, and percent-encode the password.',
    );
  }

  let redis: Redis | undefined;
  try {
    redis = new Redis(url, {
      lazyConnect: true,
      protocol: 2,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      connectTimeout: SILENCE_MS,
      socketTimeout: SILENCE_MS,
      disconnectTimeout: 0,
      retryStrategy: (attempt) => Math.min(attempt * RECONNECT_STEP_MS, RECONNECT_MAX_MS),
      // After a failover the same name leads to the new primary.
      reconnectOnError: (error) => error.message.includes('READONLY'),
    });
    redis.on('error', (error) => log.debug({ cause: describeError(error) }, 'A Redis connection failed'));
    // `connect` says only that the connection closed. `once` fails first, with the reason.
    await Promise.all([once(redis, 'ready'), redis.connect()]);
    return redis;
  } catch (error) {
    redis?.disconnect();
    throw new Failure(
      `Cannot use Redis at ${address.host} (${describeError(error)}). Check that it runs, and that the URL and password are right.`,
    );
  }
}
