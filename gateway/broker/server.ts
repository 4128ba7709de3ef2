import { BROKER_KEY_PATHS } from '../../contracts/oauth.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { createRemoteDirectory } from '../accounts/remote-directory.ts';
import { type Address, createServer, listen } from '../server.ts';
import { keySetOf } from '../store/keys.ts';
import { type BrokerOptions, brokerRoutes } from './broker.ts';

export interface BrokerServerOptions extends Address, Pick<BrokerOptions, 'store' | 'config' | 'limits' | 'log'> {
  /** The gateway's public URL. */
  gatewayUrl: string;
  brokerUrl: string;
}

/** The broker as a process of its own. It holds no accounts, and asks the gateway under its login key. */
export async function startBroker(options: BrokerServerOptions): Promise<{ url: string; close(): Promise<void> }> {
  const { store, config, limits, gatewayUrl, brokerUrl, log } = options;
  const dispatcher = createDispatcher();
  const app = createServer(config, limits, log);
  app.addHook('onClose', () => dispatcher.destroy());
  // Made now, so that the gateway never caches a set without them.
  await store.keys.ring('access');
  await store.keys.ring('login');

  app.get('/readyz', () => store.keys.ring('access').then(() => ({ status: 'ready' })));
  app.get(BROKER_KEY_PATHS.login, async () => keySetOf(await store.keys.ring('login')));
  await app.register(brokerRoutes, {
    store,
    directory: createRemoteDirectory({ publicUrl: gatewayUrl, keys: store.keys, dispatcher }),
    config,
    limits,
    publicUrl: () => gatewayUrl,
    brokerUrl: () => brokerUrl,
    log,
  });
  return { url: await listen(app, options), close: () => app.close() };
}
