import * as client from 'openid-client';
import { type Dispatcher, fetch, type RequestInit } from 'undici';
import { isLoopback } from '../../../contracts/addresses.ts';
import { Failure } from '../../../contracts/failure.ts';
import type { Issuer as IssuerConfig } from '../../../contracts/gateway-config.ts';
import { Recent } from '../../auth/recent.ts';
import { callbackPath } from './paths.ts';

const TIMEOUT_SECONDS = 10;

type RequiredClaims = IssuerConfig['requiredClaims'];

/** What ties an issuer's answer to the browser that asked. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

/** One OpenID provider. Nothing is fetched until somebody signs in, so one that is down holds nothing else up. */
export class Issuer {
  readonly config: IssuerConfig;
  readonly #brokerUrl: () => string;
  readonly #discovered: Recent<client.Configuration>;

  constructor(config: IssuerConfig, brokerUrl: () => string, dispatcher: Dispatcher) {
    this.config = config;
    this.#brokerUrl = brokerUrl;
    const secret = secretOf(config);
    // Kept only for a moment: asking at each sign-in is how we can say that an issuer is down, before the browser leaves.
    this.#discovered = new Recent(() => discover(config, secret, dispatcher));
  }

  /** Where to send the browser. Throws if the issuer's metadata cannot be had. */
  async begin(): Promise<{ url: string; challenge: Challenge }> {
    const server = await this.#discovered.get(this.config.issuer);
    const challenge = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    const url = client.buildAuthorizationUrl(server, {
      redirect_uri: this.#redirectUri().href,
      scope: [...new Set(['openid', ...this.config.scopes])].join(' '),
      state: challenge.state,
      nonce: challenge.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(challenge.verifier),
      code_challenge_method: 'S256',
    });
    return { url: url.href, challenge };
  }

  /** Who the answer in `query` names, and which required claims they lack. Throws unless the answer verifies. */
  async finish(query: URLSearchParams, challenge: Challenge): Promise<{ subject: string; unmet: string[] }> {
    const server = await this.#discovered.get(this.config.issuer);
    const answer = Object.assign(this.#redirectUri(), { search: query.toString() });
    const tokens = await client.authorizationCodeGrant(server, answer, {
      expectedState: challenge.state,
      expectedNonce: challenge.nonce,
      pkceCodeVerifier: challenge.verifier,
    });
    const claims = tokens.claims();
    // The library lets some providers' tenants stand in for one another. Here only the exact issuer will do.
    if (claims?.iss !== this.config.issuer) throw new Error(`The ID token is from ${claims?.iss}.`);

    const required = this.config.requiredClaims;
    // Many issuers keep the ID token small, and give the other claims at UserInfo.
    const needsMore = Object.keys(required).some((name) => !(name in claims));
    const more =
      needsMore && server.serverMetadata().userinfo_endpoint
        ? await client.fetchUserInfo(server, tokens.access_token, claims.sub)
        : {};
    return { subject: claims.sub, unmet: unmetClaims(required, { ...more, ...claims }) };
  }

  #redirectUri(): URL {
    return new URL(callbackPath(this.config.issuer), this.#brokerUrl());
  }
}

/** `true` takes any value but `false` and an empty one. Otherwise the claim, or an item of it, must be one of those named. */
export function unmetClaims(required: RequiredClaims, claims: Record<string, unknown>): string[] {
  const isMet = (name: string, wanted: RequiredClaims[string]): boolean => {
    const values: unknown[] = Object.hasOwn(claims, name) ? [claims[name]].flat() : [];
    // Some issuers send their booleans as strings.
    if (wanted === true) return values.some((value) => Boolean(value) && value !== 'false');
    return [wanted].flat().some((value) => values.includes(value));
  };
  return Object.entries(required).flatMap(([name, wanted]) => (isMet(name, wanted) ? [] : [name]));
}

function secretOf({ name, clientSecret, clientSecretEnv = '' }: IssuerConfig): string {
  const secret = clientSecret ?? process.env[clientSecretEnv];
  if (secret) return secret;
  throw new Failure(
    `${clientSecretEnv} is not set. Set it to the client secret for ${name}, or remove that issuer from gateway.json.`,
  );
}

function discover({ issuer, clientId }: IssuerConfig, clientSecret: string, dispatcher: Dispatcher) {
  const authenticate: client.ClientAuth = (server, ...rest) => {
    const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    (takesPost ? client.ClientSecretPost : client.ClientSecretBasic)(clientSecret)(server, ...rest);
  };
  return client.discovery(new URL(issuer), clientId, undefined, authenticate, {
    timeout: TIMEOUT_SECONDS,
    execute: [client.enableNonRepudiationChecks, ...(isLoopback(issuer) ? [client.allowInsecureRequests] : [])],
    [client.customFetch]: (url, options) => fetch(url, { ...(options as RequestInit), dispatcher }),
  });
}
