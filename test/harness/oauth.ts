/*
 * OAuth as a client and a person do it.
 *
 *   const page = await newPage();
 *   await setPassword(fleet, page, instance.owner);
 *   const { tokens, client } = await tokensByFlow(page, instance.url);
 */
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Page } from 'playwright-core';
import type { Account, Fleet } from './fleet.ts';
import { onCleanUp } from './scratch.ts';

export const PASSWORD = 'a long walk to the postern';

type Fields = Record<string, string | undefined>;

/** A token endpoint's answer, good or bad. */
export interface Tokens {
  status: number;
  access_token: string;
  refresh_token: string;
  scope: string;
  expires_in: number;
  error?: string;
}

let listening: Promise<string> | undefined;

/** A redirect URL on loopback, with a server behind it. */
export function callbackUrl(): Promise<string> {
  return (listening ??= (async () => {
    const server = createServer((_, response) => response.end('Back at the client')).listen(0, '127.0.0.1');
    onCleanUp(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  })());
}

/** Redeems a new invitation in this browser, which leaves it signed in. */
export async function setPassword(fleet: Fleet, page: Page, { email }: Account): Promise<void> {
  const [{ inviteUrl }] = (await fleet.cli('gateway', 'director', 'invite', email)).json as [{ inviteUrl: string }];
  await page.goto(inviteUrl);
  for (const field of await page.locator('input[type=password]').all()) await field.fill(PASSWORD);
  await page.locator('form:has(input[type=password]) button').click();
  await page.waitForURL((url) => !url.pathname.startsWith('/invite') && !url.pathname.startsWith('/sign-in'));
}

export async function signIn(page: Page, { email }: Account): Promise<void> {
  await page.getByLabel('Email or username').fill(email);
  await page.getByLabel('Password').fill(PASSWORD);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

/** Presses a button on the consent page, and returns where the broker then sends the browser. */
export async function answer(page: Page, button = 'Allow'): Promise<URL> {
  const devtools = await page.context().newCDPSession(page);
  // The browser is stopped before it follows, since a real client's redirect URL is not ours to visit.
  await devtools.send('Fetch.enable', { patterns: [{ urlPattern: '*/oauth/authorize/*', requestStage: 'Response' }] });
  const paused = new Promise<{ requestId: string; responseHeaders?: { name: string; value: string }[] }>((resolve) =>
    devtools.once('Fetch.requestPaused', resolve),
  );
  await page.getByRole('button', { name: button, exact: true }).click({ noWaitAfter: true });
  const { requestId, responseHeaders = [] } = await paused;
  const stopped = page.waitForURL('**/oauth/authorize/*');
  await devtools.send('Fetch.fulfillRequest', { requestId, responseCode: 200, body: btoa('Stopped') });
  await stopped;
  await devtools.detach();
  return new URL(responseHeaders.find(({ name }) => name.toLowerCase() === 'location')?.value ?? 'about:blank');
}

export function register(broker: string, metadata: object): Promise<Response> {
  const headers = { 'content-type': 'application/json' };
  return fetch(`${broker}/oauth/register`, { method: 'POST', headers, body: JSON.stringify(metadata) });
}

export class OAuthClient {
  readonly #broker: string;
  readonly #credentials: Fields;
  readonly #verifier = randomBytes(32).toString('base64url');

  constructor(broker: string, clientId: string, secret?: string) {
    this.#broker = broker;
    this.#credentials = { client_id: clientId, client_secret: secret };
  }

  /** A public client on loopback, unless `metadata` says otherwise. */
  static async register(broker: string, metadata: object = {}): Promise<OAuthClient> {
    const usual = { client_name: 'Notebook', token_endpoint_auth_method: 'none', redirect_uris: [await callbackUrl()] };
    const response = await register(broker, { ...usual, ...metadata });
    if (!response.ok) throw new Error(`The registration was refused: ${await response.text()}`);
    const registered = (await response.json()) as { client_id: string; client_secret?: string };
    return new OAuthClient(broker, registered.client_id, registered.client_secret);
  }

  authorizationUrl(fields: Fields): string {
    const query = formOf({
      client_id: this.#credentials.client_id,
      response_type: 'code',
      code_challenge: createHash('sha256').update(this.#verifier).digest('base64url'),
      code_challenge_method: 'S256',
      ...fields,
    });
    return `${this.#broker}/oauth/authorize?${query.toString()}`;
  }

  redeem(redirect: URL, fields: Fields = {}): Promise<Tokens> {
    const code = redirect.searchParams.get('code') ?? undefined;
    return this.token({ grant_type: 'authorization_code', code, code_verifier: this.#verifier, ...fields });
  }

  /** `at` is another replica. */
  refresh({ refresh_token }: Tokens, fields: Fields = {}, at?: string): Promise<Tokens> {
    return this.token({ grant_type: 'refresh_token', refresh_token, ...fields }, at);
  }

  async token(fields: Fields, at?: string): Promise<Tokens> {
    const response = await this.post('/oauth/token', fields, at);
    return { ...((await response.json()) as Tokens), status: response.status };
  }

  post(path: string, fields: Fields, at = this.#broker): Promise<Response> {
    return fetch(at + path, { method: 'POST', body: formOf({ ...this.#credentials, ...fields }) });
  }
}

/** Registers a client and allows all that it asks for, in a browser that is signed in. */
export async function tokensByFlow(page: Page, resource: string, options: { scope?: string; broker?: string } = {}) {
  const client = await OAuthClient.register(options.broker ?? new URL(resource).origin);
  await page.goto(client.authorizationUrl({ resource, scope: options.scope }));
  return { client, tokens: await client.redeem(await answer(page)) };
}

function formOf(fields: Fields): URLSearchParams {
  return new URLSearchParams(
    Object.entries(fields).filter((field): field is [string, string] => field[1] !== undefined),
  );
}
