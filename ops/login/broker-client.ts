import * as oauth from 'openid-client';
import { z } from 'zod';
import { describeError, Failure } from '../../contracts/failure.ts';
import { API_PATH, CLI_CLIENT_ID } from '../../contracts/oauth.ts';
import { createDispatcher, guardedFetch, unreachable } from '../../relay/http-client.ts';
import type { HttpPolicy } from '../../relay/redirects.ts';

const TIMEOUT_SECONDS = 15;

const ResourceMetadata = z.object({ authorization_servers: z.tuple([z.url()], z.string()) });

export const Tokens = z.object({ accessToken: z.string(), refreshToken: z.string().optional(), expiresAt: z.number() });
export type Tokens = z.infer<typeof Tokens>;

/** What the person must open, and the code that they should see there. */
export interface Prompt {
  url: string;
  code: string;
}

const SIGN_IN_AGAIN = 'Run the command again.';
const OAUTH_ERRORS: Record<string, string | undefined> = {
  access_denied: `The request was declined in the browser. ${SIGN_IN_AGAIN}`,
  expired_token: `The code expired before it was confirmed. ${SIGN_IN_AGAIN}`,
  invalid_grant: 'The sign-in has expired or was revoked. Run "postern login" again.',
};

/** The CLI as an OAuth client of one gateway's broker. */
export class BrokerClient {
  readonly #broker: oauth.Configuration;
  readonly #resource: string;

  private constructor(broker: oauth.Configuration, resource: string) {
    this.#broker = broker;
    this.#resource = resource;
  }

  /** Finds the broker through the gateway's RFC 9728 metadata, since it may have a host of its own. */
  static async discover(gatewayUrl: string, { allowHttp }: HttpPolicy): Promise<BrokerClient> {
    const transport = { dispatcher: createDispatcher(), allowHttp };
    const metadataUrl = new URL('/.well-known/oauth-protected-resource', gatewayUrl);
    const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
    const response = await guardedFetch(metadataUrl, { ...transport, signal }).catch(unreachable(metadataUrl));
    const metadata = ResourceMetadata.safeParse(await response.json().catch(() => undefined));
    if (!metadata.success) {
      throw new Failure(`${gatewayUrl} answered ${response.status} and named no place to sign in. Check the URL.`);
    }
    const broker = await oauth
      .discovery(new URL(metadata.data.authorization_servers[0]), CLI_CLIENT_ID, undefined, oauth.None(), {
        algorithm: 'oauth2',
        timeout: TIMEOUT_SECONDS,
        // `guardedFetch` decides about plain HTTP, and allows it on loopback.
        execute: [oauth.allowInsecureRequests],
        [oauth.customFetch]: (url, init) => guardedFetch(new URL(url), { ...init, ...transport }),
      })
      .catch(explain);
    return new BrokerClient(broker, gatewayUrl + API_PATH);
  }

  /** Runs the device flow, and resolves once the person has agreed in a browser. */
  async signIn(scopes: readonly string[], show: (prompt: Prompt) => void): Promise<Tokens> {
    const resource = this.#resource;
    const device = await oauth
      .initiateDeviceAuthorization(this.#broker, { resource, scope: scopes.join(' ') })
      .catch(explain);
    show({ url: device.verification_uri_complete ?? device.verification_uri, code: device.user_code });
    const signal = AbortSignal.timeout(device.expires_in * 1000);
    return oauth
      .pollDeviceAuthorizationGrant(this.#broker, device, { resource }, { signal })
      .then(toTokens, (error) => {
        if (signal.aborted) throw new Failure(OAUTH_ERRORS.expired_token);
        return explain(error);
      });
  }

  async refresh({ refreshToken }: Tokens): Promise<Tokens> {
    if (refreshToken === undefined) throw new Failure(OAUTH_ERRORS.invalid_grant);
    const answer = await oauth
      .refreshTokenGrant(this.#broker, refreshToken, { resource: this.#resource })
      .catch(explain);
    return { ...toTokens(answer), refreshToken: answer.refresh_token ?? refreshToken };
  }

  /** Ends the grant, and with it every token. */
  revoke({ refreshToken, accessToken }: Tokens): Promise<void> {
    return oauth.tokenRevocation(this.#broker, refreshToken ?? accessToken).catch(explain);
  }
}

function toTokens({ access_token, refresh_token, expires_in = 0 }: oauth.TokenEndpointResponse): Tokens {
  return { accessToken: access_token, refreshToken: refresh_token, expiresAt: Date.now() + expires_in * 1000 };
}

function explain(error: unknown): never {
  if (error instanceof Error && error.cause instanceof Failure) throw error.cause;
  if (!(error instanceof oauth.ResponseBodyError)) {
    throw new Failure(`The sign-in service failed (${describeError(error)}). Check that the gateway is running.`);
  }
  const said = error.error_description ?? error.error;
  throw new Failure(OAUTH_ERRORS[error.error] ?? `The sign-in was refused: ${said}. Use the gateway's public URL.`);
}
