import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isLoopback } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { startBroker } from '../../gateway/broker/server.ts';
import { openBrokerStore } from '../../gateway/broker/store.ts';
import type { Address } from '../../gateway/server.ts';
import type { KeyPurpose, Keys } from '../../gateway/store/keys.ts';
import { print } from '../cli/output.ts';
import { dataFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import type { StoreOptions } from './gateway-store.ts';
import { printKeys, rotateKeys } from './keys.ts';
import { serveUntilSignal, createLog, type ServerOptions } from './serving.ts';

const PURPOSES: KeyPurpose[] = ['access', 'login'];

export async function brokerStart(
  options: ServerOptions & StoreOptions & Address & { gateway: string; publicUrl: string },
): Promise<void> {
  const { host, port, database, gateway: gatewayUrl, publicUrl } = options;
  if (gatewayUrl.startsWith('http:') && !isLoopback(gatewayUrl)) {
    throw new Failure('The broker sends passwords to the gateway, so --gateway must start with https://.');
  }
  const log = createLog(options);
  const dir = dataFolder(options);
  const { config, limits } = readGatewayConfig(dir);
  if (config.broker?.url !== publicUrl) {
    throw new Failure(
      `Put a copy of the gateway's ${DATA_FILES.gatewayConfig} in ${dir}, with "broker": { "url": "${publicUrl}" } ` +
        'in both. The broker takes its ways of signing in, use policy and limits from it.',
    );
  }
  const store = await openBrokerStore({ dir, database });
  const broker = await startBroker({ store, config, limits, host, port, gatewayUrl, brokerUrl: publicUrl, log });
  serveUntilSignal(() => broker.close().then(store.close), log);
  const { url } = broker;
  print(options, { event: 'ready', url, publicUrl }, `The broker listens on ${url} for ${publicUrl}`);
}

export function listBrokerKeys(options: StoreOptions): Promise<void> {
  return withKeys(options, (keys) => printKeys(keys, PURPOSES, options));
}

export function rotateBrokerKeys(options: StoreOptions & { compromised?: true }): Promise<void> {
  return withKeys(options, (keys) => rotateKeys(keys, PURPOSES, options));
}

async function withKeys(options: StoreOptions, work: (keys: Keys) => Promise<void>): Promise<void> {
  const dir = dataFolder(options);
  if (options.database === undefined && !existsSync(join(dir, DATA_FILES.broker))) {
    throw new Failure(
      `There is no separate broker in ${dir}. Name its folder with --dir or its database with --database. ` +
        'For the broker inside a gateway, use "postern gateway keys".',
    );
  }
  const store = await openBrokerStore({ dir, database: options.database });
  await work(store.keys).finally(store.close);
}
