/* From a person's consent to tokens, and what a client can then do with them. */
import { randomUUID } from 'node:crypto';
import { decodeJwt, exportJWK, generateKeyPair, SignJWT } from 'jose';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { type GatewayStore, openGatewayStore } from '../../../gateway/store/store.ts';
import { OAuthClient, PASSWORD } from '../../harness/oauth.ts';
import { onCleanUp, tempFolder } from '../../harness/scratch.ts';
import { fakeNetwork, PUBLIC_URL, startBroker } from './local-broker.ts';

const LOGIN = { login: 'ada@example.com', password: PASSWORD };
const METADATA = { redirect_uris: ['https://client.example/callback'] };

const dir = tempFolder();
/** What the fake network serves, by URL. */
const documents = new Map<string, object>();
const cookies = new Map<string, string>();
let broker: string;
let store: GatewayStore;

beforeAll(async () => {
  broker = await startBroker({
    dir,
    network: fakeNetwork(undefined, ({ href }) => Response.json(documents.get(href))),
  });
  store = await openGatewayStore({ dir });
  onCleanUp(() => store.close());
  const { id } = await store.directors.add({ email: LOGIN.login, name: 'Ada', role: 'director' });
  const code = await store.accountInvitations.create(id, 'welcome', 60_000);
  await submit(await visit(`${broker}/invite/${code}`), { by: 'password', password: PASSWORD });
});

interface Visit {
  url: URL;
  text: string;
}

/** Goes where a browser would, and stops short of the client's redirect URL. */
async function visit(address: string, body?: URLSearchParams): Promise<Visit> {
  const url = new URL(address);
  const cookie = [...cookies].map((pair) => pair.join('=')).join('; ');
  const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers: { cookie }, redirect: 'manual' });
  for (const [name = '', value = ''] of response.headers.getSetCookie().map((line) => line.split(/[=;]/))) {
    cookies.set(name, value);
  }
  const text = await response.text();
  const onward = response.headers.get('location') ?? response.headers.get('refresh')?.replace('0; url=', '');
  if (onward === undefined) return { url, text };
  const next = new URL(onward.replace(PUBLIC_URL, ''), url);
  return next.origin === url.origin ? visit(next.href) : { url: next, text };
}

/** Posts the page's hidden fields along with `fields`. */
function submit({ url, text }: Visit, fields: Record<string, string>, path = url.href): Promise<Visit> {
  const hidden = [...text.matchAll(/type="hidden" name="(\w+)" value="(.*?)"/g)];
  const form = new URLSearchParams(fields);
  for (const [, name = '', value = ''] of hidden) form.append(name, value);
  return visit(new URL(path, url).href, form);
}

async function allow(client: OAuthClient, scope: string, choices = {}): Promise<URL> {
  return (await submit(await visit(client.authorizationUrl({ scope })), { answer: 'allow', ...choices })).url;
}

async function connect(scope = 'read write', choices = {}) {
  const client = await OAuthClient.register(broker, METADATA);
  return { client, tokens: await client.redeem(await allow(client, scope, choices)) };
}

describe('a refresh', () => {
  test.each([
    ['read write', { access: 'read' }, 'read'],
    ['openid read write manage offline_access', {}, 'read write'],
    ['write:files write:notes', { source: 'notes', access: 'read' }, 'read:notes'],
    ['claudeai', {}, 'read write'],
  ])('that repeats "%s" after the answer %o gets "%s"', async (scope, choices, granted) => {
    const { client, tokens } = await connect(scope, choices);
    expect(decodeJwt((await client.refresh(tokens, { scope })).access_token).scope).toBe(granted);
  });

  test('may ask for less for one token, and never gets more', async () => {
    const { client, tokens } = await connect();
    const less = await client.refresh(tokens, { scope: 'read' });
    expect(less.scope).toBe('read');
    expect(await client.refresh(less, { scope: 'manage' })).toMatchObject({ error: 'invalid_scope' });
    expect((await client.refresh(less, { scope: 'read write manage' })).scope).toBe('read write');
  });

  test('waits for a new version of the use policy to be accepted', async () => {
    const { client, tokens } = await connect();
    for (const version of ['1', '2']) {
      const strict = await startBroker({ dir, config: { usePolicy: { version, text: 'Use it for work.' } } });
      expect(await client.refresh(tokens, {}, strict)).toMatchObject({ error: 'invalid_grant' });
      await submit(await visit(`${strict}/account`), {}, '/sign-in/policy');
      expect(await client.refresh(tokens, {}, strict)).toMatchObject({ status: 200 });
    }
  });
});

test('unticking every source allows none, even if they left the list before the answer', async () => {
  const client = await OAuthClient.register(broker, METADATA);
  const answered = await submit(await visit(client.authorizationUrl({})), { answer: 'allow', shown: 'gone' });
  expect(answered.text).toContain('That would allow nothing');
});

test('an access token is revoked by its own client only, and its grant ends with it', async () => {
  const [{ client, tokens }, other] = [await connect(), await OAuthClient.register(broker, METADATA)];
  const token = tokens.access_token;

  expect((await other.post('/oauth/revoke', { token })).status).toBe(200);
  expect((await client.post('/oauth/revoke', { token: `${token}x` })).status).toBe(200);
  expect(await client.refresh(tokens)).toMatchObject({ status: 200 });

  expect((await client.post('/oauth/revoke', { token })).status).toBe(200);
  expect(await client.refresh(tokens)).toMatchObject({ error: 'invalid_grant' });
  const held = await store.tokens.resolveGrant(String(decodeJwt(token).grant));
  expect(held?.token.revokedAt).toEqual(expect.any(Number));
});

describe('a client with a metadata document', () => {
  function publish(name: string, metadata: object): { client: OAuthClient; id: string } {
    const id = `https://client.example/${name}.json`;
    documents.set(id, { ...METADATA, client_id: id, client_name: name, ...metadata });
    return { client: new OAuthClient(broker, id), id };
  }

  test.each([
    ['public', { token_endpoint_auth_method: 'none' }],
    ['silent', {}],
  ])('that is %s about authentication is shown with its publisher, and gets tokens', async (name, metadata) => {
    const { client, id } = publish(name, metadata);
    expect((await visit(client.authorizationUrl({}))).text).toContain('published by <strong>client.example');
    const tokens = await client.refresh(await client.redeem(await allow(client, 'read')));
    expect(decodeJwt(tokens.access_token)).toMatchObject({ client_id: id, scope: 'read' });
  });

  test('and a key needs a short-lived assertion, which works once', async () => {
    const { publicKey, privateKey } = await generateKeyPair('RS256');
    const jwks_uri = 'https://client.example/keys.json';
    documents.set(jwks_uri, { keys: [await exportJWK(publicKey)] });
    const { client, id } = publish('keyed', {
      token_endpoint_auth_methods_supported: ['none', 'private_key_jwt'],
      jwks_uri,
    });
    const proof = async (lifetime = '5m') => ({
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
      client_assertion: await new SignJWT({ iss: id, sub: id, aud: `${PUBLIC_URL}/oauth/token`, jti: randomUUID() })
        .setProtectedHeader({ alg: 'RS256' })
        .setExpirationTime(lifetime)
        .sign(privateKey),
    });

    const used = await proof();
    const tokens = await client.redeem(await allow(client, 'read'), used);
    for (const wrong of [{}, used, await proof('1y')]) {
      expect(await client.refresh(tokens, wrong)).toMatchObject({ error: 'invalid_client' });
    }
    expect(await client.refresh(tokens, await proof())).toMatchObject({ status: 200, scope: 'read' });
  });
});

test('prompt=login and an exceeded max_age ask for the password again, once', async () => {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const client = await OAuthClient.register(broker, METADATA);
  const ask = (demand: object) => visit(client.authorizationUrl({ scope: 'openid', ...demand }));

  for (const demand of [{ prompt: 'login' }, { max_age: '0' }, { max_age: '60' }]) {
    vi.setSystemTime(Date.now() + 120_000);
    expect((await ask({ max_age: '3600' })).url.pathname).toMatch('/oauth/consent/');
    const asked = await ask(demand);
    expect(asked.url.pathname).toBe('/sign-in');
    const { url } = await submit(await submit(asked, LOGIN), { answer: 'allow' });
    expect(await client.redeem(url)).toMatchObject({ status: 200 });
  }
});
