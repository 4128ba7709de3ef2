import { once } from 'node:events';
import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from 'pino';
import { describeError, Failure } from '../../contracts/failure.ts';
import { READ_BLOCK_MS } from './redis-inboxes.ts';
import { troubleLog } from './trouble-log.ts';

/** A connection that owes a reply and stays silent this long is replaced, and its commands fail. */
const SILENCE_MS = READ_BLOCK_MS + 3000;
const RECONNECT_STEP_MS = 50;
const RECONNECT_MAX_MS = 1000;

const PASSWORD_REFUSED = /^(?:WRONGPASS|NOAUTH)\b/;
const CERTIFICATE_REFUSED = /CERT|SIGNATURE|^ERR_(?:SSL|TLS)_/;

/**
 * A client that reconnects for ever. Log its errors only through `describeError`, since they carry their command,
 * with its password or payload.
 */
export function createClient(url: string, options: Omit<RedisOptions, 'replyMapping'>): Redis {
  const { href, hostname, protocol } = parseUrl(url);
  // Hosted servers choose their certificate by name, and Node sends none unless it is told to.
  const servername = isIP(hostname) || hostname.startsWith('[') ? undefined : hostname;
  return new Redis(href, {
    protocol: 2,
    ...(protocol === 'rediss:' && { tls: { servername } }),
    connectTimeout: SILENCE_MS,
    disconnectTimeout: 0,
    retryStrategy: (attempt) => Math.min(attempt * RECONNECT_STEP_MS, RECONNECT_MAX_MS),
    // After a failover the same name leads to the new primary.
    reconnectOnError: (error) => error.message.includes('READONLY'),
    ...options,
  });
}

/**
 * Opens a connection that fails commands at once while Redis is away: none is queued or sent twice. A Redis that is
 * away now is no error. A wrong password or certificate throws a `Failure`, because waiting would not mend it.
 */
export async function openConnection(url: string, log: Logger): Promise<Redis> {
  const { host } = parseUrl(url);
  const redis = createClient(url, {
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    socketTimeout: SILENCE_MS,
  });
  const unreachable = troubleLog(log, `Cannot reach Redis at ${host}, and will keep trying`);
  try {
    await once(redis, 'ready', { signal: AbortSignal.timeout(SILENCE_MS) });
  } catch (error) {
    const remedy = remedyFor(error);
    if (remedy) {
      redis.on('error', () => {}).disconnect();
      throw new Failure(`Cannot use Redis at ${host} (${describeError(error)}). ${remedy}`);
    }
    unreachable(describeError(error));
  }
  return redis.on('error', (error) => unreachable(describeError(error)));
}

function remedyFor(error: unknown): string | undefined {
  if (PASSWORD_REFUSED.test(describeError(error))) return 'Check the user and password in --redis.';
  if (error instanceof Error && 'code' in error && CERTIFICATE_REFUSED.test(String(error.code))) {
    return "Check that it speaks TLS under that name. For a private CA, set NODE_EXTRA_CA_CERTS to the CA's file.";
  }
  return undefined;
}

function parseUrl(url: string): URL {
  const address = URL.parse(url);
  const isWhole = address?.host && /^rediss?:$/.test(address.protocol) && /^\/?\d*$/.test(address.pathname);
  if (isWhole && !address.hash && !address.search.includes('@') && !/%(?![\da-f]{2})/i.test(url)) return address;
  throw new Failure(
    'The Redis URL is not valid. Write redis://[USER:PASSWORD@]HOST[:PORT], or rediss:// for TLS, and percent-encode the password.',
  );
}
