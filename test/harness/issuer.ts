import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair } from 'jose';
import Provider from 'oidc-provider';
import type { Page } from 'playwright-core';
import { freePort, onCleanUp } from './scratch.ts';

const CLIENT = { clientId: 'postern', clientSecret: 'a secret that the two share' };

export interface TestIssuer {
  /** Its entry in `gateway.json`. */
  config: { issuer: string; name: string; scopes: string[] } & typeof CLIENT;
  /** The claims of each subject. One that is not here has none. */
  people: Map<string, Record<string, unknown>>;
  /** Starts to answer, for the broker at this URL. Until then it is down. */
  start(brokerUrl: string): Promise<void>;
}

/** An organisation's own OpenID provider, on another site than the gateway. It believes whoever types a subject. */
export async function createIssuer(name: string): Promise<TestIssuer> {
  const port = await freePort();
  const issuer = `http://localhost:${port}`;
  const people = new Map<string, Record<string, unknown>>();

  async function start(brokerUrl: string): Promise<void> {
    const { privateKey } = await generateKeyPair('RS256', { extractable: true });
    const redirect = `${brokerUrl}/sign-in/callback/localhost`;
    const provider = new Provider(issuer, {
      clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [redirect] }],
      jwks: { keys: [await exportJWK(privateKey)] },
      claims: { openid: ['sub'], profile: ['email', 'email_verified', 'groups'] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...people.get(sub), sub }) }),
    });
    const protocol = provider.callback();
    const server = createServer((request, response) => {
      void (request.url?.startsWith('/interaction/')
        ? askSubject(provider, request, response)
        : protocol(request, response));
    }).listen(port, 'localhost');
    await once(server, 'listening');
    onCleanUp(() => server.close().closeAllConnections());
  }

  return { config: { issuer, name, scopes: ['profile'], ...CLIENT }, people, start };
}

/** Answers the issuer's own page. An empty subject cancels. */
export async function signInAtIssuer(page: Page, subject: string): Promise<void> {
  await page.getByLabel('Subject').fill(subject);
  await page.getByRole('button', { name: 'Vouch' }).click();
}

async function askSubject(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === 'GET') {
    response.setHeader('content-type', 'text/html');
    response.end('<form method="post"><label>Subject <input name="subject"></label><button>Vouch</button></form>');
    return;
  }
  const accountId = new URLSearchParams(await text(request)).get('subject');
  const result = accountId ? await vouchFor(provider, accountId) : { error: 'access_denied' };
  await provider.interactionFinished(request, response, result);
}

async function vouchFor(provider: Provider, accountId: string) {
  const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
  grant.addOIDCScope('openid profile');
  return { login: { accountId }, consent: { grantId: await grant.save() } };
}
