import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { DEFAULT_REDIS_PREFIX } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { type Gateway, startGateway } from '../../gateway/gateway.ts';
import { tryAddress } from '../../gateway/server.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { createInProcessNetwork } from '../../relay/bus/in-process.ts';
import { print } from '../cli/output.ts';
import { dataFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import { serveUntilSignal, createLog, type ServerOptions } from './serving.ts';

export interface ReplicaOptions {
  host: string;
  port: number;
  publicUrl?: string;
  redis?: string;
  redisPrefix?: string;
  database?: string;
  rateLimit?: number;
}

export async function openReplica(
  dir: string,
  options: ReplicaOptions,
  log: Logger,
): Promise<Gateway & { store: GatewayStore }> {
  const { host, port, redis, redisPrefix: prefix = DEFAULT_REDIS_PREFIX, database, rateLimit } = options;
  const { config, limits } = readGatewayConfig(dir);
  if (rateLimit !== undefined) {
    limits.callBurst *= rateLimit / limits.callsPerSecond;
    limits.callsPerSecond = rateLimit;
  }
  // The store comes last: a start that fails must not leave an empty gateway for other commands to find.
  if (database === undefined && !existsSync(join(dir, DATA_FILES.gateway))) await tryAddress(options);
  const bus =
    redis === undefined
      ? createInProcessNetwork(log).join()
      : await (await import('../../relay/bus/redis.ts')).connectRedisBus({ url: redis, prefix, log });
  const store = await openGatewayStore({ dir, database });

  const publicUrl = options.publicUrl ?? (await store.settings.get('publicUrl'));
  const gateway = await startGateway({
    store,
    bus,
    host,
    port,
    publicUrl,
    inFleet: redis !== undefined,
    jobRedis: redis === undefined ? undefined : { url: redis, prefix },
    config,
    limits,
    log,
  });
  // A replica's own address only stands in until the next start, whose port may differ.
  await store.settings.set(publicUrl === undefined ? 'listenUrl' : 'publicUrl', gateway.publicUrl);

  return {
    ...gateway,
    store,
    async close() {
      await gateway.close();
      await Promise.all([bus.close(), store.close()]);
    },
  };
}

export async function gatewayStart(options: ServerOptions & ReplicaOptions): Promise<void> {
  const log = createLog(options);
  const gateway = await openReplica(dataFolder(options), options, log);
  const { url, publicUrl } = gateway;
  serveUntilSignal(() => gateway.close(), log);
  print(
    options,
    { event: 'ready', url, publicUrl },
    `The gateway listens on ${url}${url === publicUrl ? '' : ` for ${publicUrl}`}`,
  );
}
