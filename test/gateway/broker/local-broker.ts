/* A broker in this process. Its network is a fake, so no request leaves. */
import { pino } from 'pino';
import { vi } from 'vitest';
import { GatewayConfig } from '../../../contracts/gateway-config.ts';
import { DEFAULT_LIMITS, type Limits } from '../../../contracts/limits.ts';
import { createDirectory } from '../../../gateway/accounts/directory.ts';
import { brokerRoutes } from '../../../gateway/broker/broker.ts';
import type { Network } from '../../../gateway/broker/oauth/public-fetch.ts';
import { brokerStoreWithin } from '../../../gateway/broker/store.ts';
import { createServer, listen } from '../../../gateway/server.ts';
import { openGatewayStore } from '../../../gateway/store/store.ts';
import { onCleanUp, tempFolder } from '../../harness/scratch.ts';

export const PUBLIC_URL = 'https://gateway.example';
export const PUBLIC_ADDRESS = '93.184.215.14';

export function fakeNetwork(addresses = [PUBLIC_ADDRESS], answer = (_url: URL) => Response.json({})) {
  return { resolve: async () => addresses, fetch: vi.fn<Network['fetch']>(async (url) => answer(url)) };
}

/** Returns where it listens. Brokers that are given the same `dir` are replicas. */
export async function startBroker(
  options: { dir?: string; config?: object; limits?: Partial<Limits>; network?: Network } = {},
): Promise<string> {
  const { dir = tempFolder(), config = {}, limits, network = fakeNetwork() } = options;
  const store = await openGatewayStore({ dir });
  const common = { config: GatewayConfig.parse(config), publicUrl: () => PUBLIC_URL, log: pino({ enabled: false }) };
  const app = createServer(common.config, DEFAULT_LIMITS, common.log);
  onCleanUp(() => app.close().then(() => store.close()));
  await app.register(brokerRoutes, {
    ...common,
    store: brokerStoreWithin(store),
    directory: createDirectory({ ...common, store }),
    limits: { ...DEFAULT_LIMITS, ...limits },
    brokerUrl: common.publicUrl,
    network,
  });
  return listen(app, { host: '127.0.0.1', port: 0 });
}
