import type { JWK } from 'jose';
import Provider, {
  type Configuration,
  errors,
  type FindAccount,
  interactionPolicy,
  type KoaContextWithOIDC,
} from 'oidc-provider';
import { mcpUrl } from '../../../contracts/addresses.ts';
import { ACCESS_TOKEN_SECONDS, API_PATH, CLI_CLIENT_ID, GRANT_CLAIM, resourceOf } from '../../../contracts/oauth.ts';
import type { BrokerOptions } from '../broker.ts';
import { failedRequestPage } from '../consent/pages.ts';
import { pageHeaders, renderPage } from '../pages/page.ts';
import { adapterFor, keepClient } from './adapter.ts';
import { applyClientPolicy, CLI_CLIENT, METADATA_BYTES } from './clients.ts';
import { CONSENT_PATH, ENDPOINTS } from './paths.ts';
import { createPublicFetch } from './public-fetch.ts';
import { revokeAccessTokens } from './revocation.ts';

const MINUTE_SECONDS = 60;

/** A client's assertion is remembered until it expires, so that it works once. This bounds what that stores. */
const CLIENT_ASSERTION_SECONDS = 65 * MINUTE_SECONDS;

/** An oidc-provider that signs with one key. All its state is in the store, so it can be replaced at any moment. */
export function createProvider(options: BrokerOptions, signingKey: JWK, cookieSecret: Buffer): Provider {
  const { store, directory, limits, log } = options;
  const publicFetch = createPublicFetch(options.network);
  const login = new interactionPolicy.Prompt({ name: 'login', requestable: true });
  const consent = new interactionPolicy.Prompt(
    { name: 'consent', requestable: true },
    new interactionPolicy.Check('always', 'every authorization needs consent', ({ oidc }) => !oidc.result?.consent),
  );

  const provider = new Provider(options.brokerUrl(), {
    adapter: (model: string) => adapterFor(model, { artifacts: store.artifacts, directory, limits }),
    jwks: { keys: [signingKey] },
    cookies: {
      keys: [cookieSecret],
      names: { session: 'postern-unused', interaction: 'postern-consent', resume: 'postern-resume' },
    },
    routes: ENDPOINTS,
    responseTypes: ['code'],
    pkce: { required: () => true },
    // Some clients ask for all that is advertised, so `manage` and `diagnose` are left out. They work when asked for.
    scopes: ['openid', 'read', 'write'],

    clients: [CLI_CLIENT],
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    clientAuthMethods: ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'],
    assertJwtClientAuthClaimsAndHeader(_, { exp }) {
      if (Number(exp) > Date.now() / 1000 + CLIENT_ASSERTION_SECONDS) {
        throw new errors.InvalidClientAuth('client_assertion must expire within an hour');
      }
    },
    extraClientMetadata: {
      properties: ['application_type'],
      validator: (_context, _name, _value, metadata) => applyClientPolicy(metadata),
    },
    // These endpoints read no cookie, so a page can do nothing here that a script elsewhere could not.
    clientBasedCORS: () => true,
    fetch: (url) => publicFetch(url instanceof Request ? url.url : String(url)),
    fetchResponseBodyLimits: { 'client_id metadata document': METADATA_BYTES, jwks_uri: 4 * METADATA_BYTES },

    interactions: { policy: [login, consent], url: (_, { uid }) => `${CONSENT_PATH}/${uid}` },
    findAccount: accountFinder(options),
    extraTokenClaims: (_, token) => ({ [GRANT_CLAIM]: 'grantId' in token ? token.grantId : undefined }),
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    ttl: {
      AccessToken: ({ oidc }) => Math.max(1, Math.min(ACCESS_TOKEN_SECONDS, oidc.entities.Grant?.remainingTTL ?? 0)),
      IdToken: ACCESS_TOKEN_SECONDS,
      RefreshToken: Math.ceil(limits.grantIdleMs / 1000),
      Grant: Math.ceil(limits.grantIdleMs / 1000),
      AuthorizationCode: MINUTE_SECONDS,
      DeviceCode: 10 * MINUTE_SECONDS,
      Interaction: 30 * MINUTE_SECONDS,
      Session: 1,
    },
    renderError(context, { error, error_description: description }) {
      context.set(pageHeaders());
      context.body = renderPage(failedRequestPage(error, description));
    },

    features: {
      clientIdMetadataDocument: { enabled: true, ack: 'draft-03' },
      registration: { enabled: true, issueRegistrationAccessToken: false },
      deviceFlow: { enabled: true, deviceInfo: () => ({}) },
      revocation: { enabled: true, allowedPolicy: (_, client, token) => token.clientId === client.clientId },
      resourceIndicators: resourceIndicators(options.publicUrl()),
      devInteractions: { enabled: false },
      dPoP: { enabled: false },
      pushedAuthorizationRequests: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      userinfo: { enabled: false },
    },
  });

  revokeAccessTokens(provider, store.keys);
  // The routes overwrite the forwarding headers with the broker's own URL.
  provider.proxy = true;
  provider.on('server_error', (_, error) => log.error({ err: error }, 'An OAuth request failed'));
  const refused = (_: unknown, error: Error) => log.debug({ err: error }, 'An OAuth request was refused');
  provider.on('authorization.error', refused).on('grant.error', refused).on('registration_create.error', refused);
  return provider;
}

function resourceIndicators(publicUrl: string): NonNullable<Configuration['features']>['resourceIndicators'] {
  return {
    enabled: true,
    defaultResource: (_, { clientId }) => (clientId === CLI_CLIENT_ID ? publicUrl + API_PATH : mcpUrl(publicUrl)),
    useGrantedResource: () => true,
    getResourceServerInfo({ oidc }, indicator, { clientId }) {
      const audience = audienceOf(publicUrl, indicator);
      const forbidden = audience === publicUrl + API_PATH && clientId !== CLI_CLIENT_ID;
      if (audience === undefined || forbidden || Array.isArray(oidc.params?.resource)) {
        throw new errors.InvalidTarget(`resource must be one MCP endpoint, such as ${mcpUrl(publicUrl, 'NAME')}`);
      }
      // Scopes name sources, so there is no fixed list. Consent has vetted those in a grant.
      const scope = oidc.entities.Grant?.getResourceScope(indicator) ?? [...oidc.requestParamScopes].join(' ');
      return { audience, scope, accessTokenFormat: 'jwt', jwt: { sign: { alg: 'ES256' } } };
    },
  };
}

/** The one spelling of the resource that an indicator names. */
function audienceOf(publicUrl: string, indicator: unknown): string | undefined {
  const resource = typeof indicator === 'string' ? resourceOf(publicUrl, indicator) : undefined;
  return resource && (resource.kind === 'api' ? publicUrl + API_PATH : mcpUrl(publicUrl, resource.instance));
}

/** oidc-provider asks for the account before it issues any token, which is when a grant is checked and prolonged. */
function accountFinder({ store, directory, config, limits, publicUrl }: BrokerOptions): FindAccount {
  async function renew({ oidc }: KoaContextWithOIDC, accountId: string): Promise<boolean> {
    const grant = oidc.entities.Grant;
    if (!grant?.clientId) return false;
    if (config.usePolicy && (await directory.account({ accountId }))?.acceptedPolicy !== config.usePolicy.version) {
      return false;
    }
    const extendTo = Math.min(Date.now() + limits.grantIdleMs, (grant.exp ?? 0) * 1000);
    if (!(await directory.grantStands({ grantId: grant.jti, extendTo }))) return false;
    await grant.save();
    await keepClient(grant.clientId, { artifacts: store.artifacts, directory, limits });
    return true;
  }

  return async (context, accountId, redeemed) => {
    if (redeemed) {
      if (!(await renew(context, accountId))) return undefined;
      // oidc-provider compares spellings, and some clients add or strip a slash between requests.
      const { params = {} } = context.oidc;
      const granted = 'resource' in redeemed ? redeemed.resource : undefined;
      if (audienceOf(publicUrl(), params.resource) === audienceOf(publicUrl(), granted)) params.resource = granted;
    }
    return { accountId, claims: () => ({ sub: accountId }) };
  };
}
