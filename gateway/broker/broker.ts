import type { FastifyPluginAsync } from 'fastify';
import type Provider from 'oidc-provider';
import type { Logger } from 'pino';
import type { Directory } from '../../contracts/directory.ts';
import type { GatewayConfig } from '../../contracts/gateway-config.ts';
import type { Limits } from '../../contracts/limits.ts';
import { BROKER_KEY_PATHS } from '../../contracts/oauth.ts';
import { keySetOf } from '../store/keys.ts';
import { consentRoutes } from './consent/routes.ts';
import { oauthEndpoints } from './oauth/endpoints.ts';
import type { Network } from './oauth/public-fetch.ts';
import { Forms } from './pages/forms.ts';
import { createSignIn } from './sign-in/sign-in.ts';
import type { BrokerStore } from './store.ts';

export interface BrokerOptions {
  store: BrokerStore;
  directory: Directory;
  config: GatewayConfig;
  limits: Limits;
  /** The gateway's URL, below which all resources lie. */
  publicUrl: () => string;
  /** The issuer. Inside the gateway, the same as `publicUrl`. */
  brokerUrl: () => string;
  /** How clients' metadata documents are reached. The Internet by default. */
  network?: Network;
  log: Logger;
}

/** The whole broker: sign-in, consent and the OAuth endpoints. */
export const brokerRoutes: FastifyPluginAsync<BrokerOptions> = async (app, options) => {
  const { store, directory, config, brokerUrl, publicUrl, log } = options;
  const { artifacts, secret } = store;
  const signIn = createSignIn({ directory, artifacts, secret, config, brokerUrl, publicUrl, log });
  const provider = currentProvider(options, await secret('oauth-cookies'));

  app.get(BROKER_KEY_PATHS.access, async (_, reply) => {
    reply.header('access-control-allow-origin', '*');
    return keySetOf(await store.keys.ring('access'));
  });
  await app.register(signIn.routes);
  await app.register(consentRoutes, { ...options, provider, signIn, forms: new Forms(brokerUrl) });
  await app.register(oauthEndpoints, { ...options, provider });
};

/** oidc-provider is slow to load and takes its keys once, so it is loaded on first use and remade for each new key. */
function currentProvider(options: BrokerOptions, cookieSecret: Buffer): () => Promise<Provider> {
  let current: { kid: string; provider: Provider } | undefined;
  return async () => {
    const { createProvider } = await import('./oauth/provider.ts');
    const { kid, privateJwk } = (await options.store.keys.ring('access')).signing;
    if (current?.kid !== kid) current = { kid, provider: createProvider(options, privateJwk, cookieSecret) };
    return current.provider;
  };
}
