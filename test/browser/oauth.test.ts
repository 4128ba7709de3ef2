import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { decodeJwt, decodeProtectedHeader } from 'jose';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { flawsOf, newPage } from '../harness/browser.ts';
import { connectV2In2026 } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { answer, callbackUrl, OAuthClient, setPassword, signIn, type Tokens, tokensByFlow } from '../harness/oauth.ts';
import { tempFolder } from '../harness/scratch.ts';

const REUSE_MS = 2000;
const INFO = { name: 'postern-tests', version: '1.0.0' };

let fleet: Fleet;
let instance: Instance;
let broker: string;
let ada: Account;
/** Signed in as Ada. */
let page: Page;

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2, config: { limits: { refreshReuseMs: REUSE_MS } } });
  broker = fleet.replica(0).url;
  await fleet.store.settings.set('publicUrl', broker);
  await fleet.replica(1).restart();
  instance = await fleet.addInstance({ records: true, modules: { notes: notesModule() } }, { name: 'studio' });
  [ada, page] = await Promise.all([instance.person('Ada', 'editor'), newPage()]);
  await setPassword(fleet, page, ada);
});

function notesModule(): string {
  const file = join(tempFolder(), 'notes.mjs');
  const tool = "operation({ description: 'Adds a note.', input: z.object({}), run: () => 'added' })";
  writeFileSync(file, `export default ({ z, operation }) => ({ add: ${tool} });`);
  return file;
}

async function statusOf({ access_token }: Tokens, replica = 0): Promise<number> {
  const response = await fetch(instance.urlAt(replica), {
    method: 'POST',
    headers: {
      authorization: `Bearer ${access_token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    },
    body: JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'initialize',
      params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: INFO },
    }),
  });
  await response.body?.cancel();
  return response.status;
}

async function addNote({ access_token }: Tokens) {
  return (await connectV2In2026(instance.url, access_token)).callTool('notes_add');
}

/** What an application gives the SDK. It keeps everything in `held`. */
async function sdkAuth() {
  const redirectUrl = await callbackUrl();
  const held: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens; verifier: string; url: string } = {
    verifier: '',
    url: '',
  };
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: 'SDK client', redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    clientInformation: () => held.client,
    saveClientInformation: (client: OAuthClientInformationMixed) => void (held.client = client),
    tokens: () => held.tokens,
    saveTokens: (tokens: OAuthTokens) => void (held.tokens = tokens),
    codeVerifier: () => held.verifier,
    saveCodeVerifier: (verifier: string) => void (held.verifier = verifier),
    redirectToAuthorization: (url: URL) => void (held.url = url.href),
  };
  return { held, authProvider, redirectUrl };
}
type AuthProvider = Awaited<ReturnType<typeof sdkAuth>>['authProvider'];

function sdkV1(authProvider: AuthProvider) {
  const [client, transport] = [new ClientV1(INFO), new TransportV1(new URL(instance.url), { authProvider })];
  const finish = (back: URL) => transport.finishAuth(back.searchParams.get('code') ?? '');
  return { client, connect: () => client.connect(transport), finish };
}

function sdkV2(authProvider: AuthProvider) {
  const client = new ClientV2(INFO, { versionNegotiation: { mode: 'auto' } });
  const transport = new TransportV2(new URL(instance.url), { authProvider });
  return {
    client,
    connect: () => client.connect(transport),
    finish: (back: URL) => transport.finishAuth(back.searchParams),
  };
}

test.each([
  ['1.x', sdkV1],
  ['2.x', sdkV2],
])('the %s client goes from the bare URL to an attributed write, and then refreshes', async (_, sdk) => {
  const { held, authProvider, redirectUrl } = await sdkAuth();
  const first = sdk(authProvider);
  await expect(first.connect()).rejects.toThrow(/unauthorized/i);

  const fresh = await newPage();
  await fresh.goto(held.url);
  await signIn(fresh, ada);
  await fresh.getByRole('button', { name: 'Allow' }).click();
  await fresh.waitForURL(`${redirectUrl}?*`);
  await first.finish(new URL(fresh.url()));

  const { client, connect } = sdk(authProvider);
  await connect();
  const before = instance.journal().length;
  await client.callTool({ name: 'notes_add', arguments: {} });
  expect(instance.journal()[before]).toMatchObject({ actor: { name: 'Ada' } });

  const used = held.tokens?.refresh_token;
  held.tokens &&= { ...held.tokens, access_token: 'worn-out' };
  expect((await client.callTool({ name: 'notes_add', arguments: {} })).isError).toBeFalsy();
  expect(held.tokens?.refresh_token).not.toBe(used);
  await client.close();
});

describe('after a 403 for a write under a read-only grant', () => {
  async function readOnly(sdk: typeof sdkV1 | typeof sdkV2) {
    const { held, authProvider } = await sdkAuth();
    const first = sdk(authProvider);
    await expect(first.connect()).rejects.toThrow(/unauthorized/i);
    await page.goto(held.url);
    await page.getByLabel('Only read').check();
    await first.finish(await answer(page));
    const { client, connect, finish } = sdk(authProvider);
    await connect();
    onTestFinished(() => client.close());
    return { held, finish, write: () => client.callTool({ name: 'notes_add', arguments: {} }) };
  }

  test('the 2.x client asks the person for more, and then writes', async () => {
    const { held, finish, write } = await readOnly(sdkV2);
    await expect(write()).rejects.toThrow(/unauthorized/i);
    await page.goto(held.url);
    await finish(await answer(page));
    expect((await write()).isError).toBeFalsy();
  });

  test('the 1.x client only refreshes, and keeps its grant', async () => {
    const { held, write } = await readOnly(sdkV1);
    await expect(write()).rejects.toThrow('403 after trying upscoping');
    expect(held.tokens?.scope).toBe('read');
  });
});

const CURSOR = 'cursor://anysphere.cursor-mcp/oauth/callback';
test.each([
  {
    client_name: 'claude.ai',
    redirect_uris: ['https://claude.ai/api/mcp/auth_callback'],
    token_endpoint_auth_method: 'client_secret_post',
    scope: 'claudeai',
    shown: 'claude.ai',
  },
  {
    client_name: 'Claude Code',
    redirect_uris: ['http://localhost:4000/callback'],
    back: 'http://localhost:51234/callback',
    scope: 'read write offline_access',
    shown: 'localhost:51234',
  },
  {
    client_name: 'ChatGPT',
    redirect_uris: ['https://chatgpt.com/connector_platform_oauth_redirect'],
    application_type: 'web',
    scope: 'openid read write',
    shown: 'chatgpt.com',
  },
  {
    client_name: 'Cursor',
    redirect_uris: [CURSOR, 'http://localhost:8787/callback', 'https://cursor.example/callback'],
    shown: 'cursor://anysphere.cursor-mcp',
  },
  {
    client_name: 'VS Code',
    redirect_uris: ['https://vscode.dev/redirect', 'http://127.0.0.1:33418/'],
    grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
    back: 'http://127.0.0.1:40001/',
    shown: '127.0.0.1:40001',
  },
  {
    client_name: 'Codex',
    redirect_uris: ['http://127.0.0.1/callback'],
    back: 'http://127.0.0.1:1455/callback',
    shown: '127.0.0.1:1455',
  },
])('a registration shaped like $client_name writes and refreshes', async ({ back, shown, ...metadata }) => {
  const client = await OAuthClient.register(broker, metadata);
  const redirect_uri = back ?? metadata.redirect_uris[0];
  await page.goto(
    client.authorizationUrl({ redirect_uri, resource: `${instance.url}/`, scope: metadata.scope, state: 's' }),
  );
  expect(await page.innerText('dl')).toContain(shown);

  const redirect = await answer(page);
  expect(redirect.href.split('?')[0]).toBe(redirect_uri);
  expect(Object.fromEntries(redirect.searchParams)).toMatchObject({ iss: broker, state: 's' });
  const tokens = await client.refresh(await client.redeem(redirect, { redirect_uri, resource: instance.url }));

  expect(decodeJwt(tokens.access_token)).toMatchObject({ sub: ada.directorId, aud: instance.url, scope: 'read write' });
  expect((await addNote(tokens)).isError).toBeFalsy();
});

describe('consent', () => {
  async function ask(fields: Record<string, string | undefined> = {}, metadata?: object): Promise<OAuthClient> {
    const client = await OAuthClient.register(broker, metadata);
    await page.goto(client.authorizationUrl({ resource: instance.url, ...fields }));
    return client;
  }

  test('a read-only grant cannot write until the client steps up', async () => {
    const client = await ask();
    await page.getByLabel('Only read').check();
    const narrow = await client.redeem(await answer(page));
    expect(narrow.scope).toBe('read');
    await expect(addNote(narrow)).rejects.toThrow(/scope/i);
    expect(await client.refresh(narrow, { scope: 'read write' })).toMatchObject({ scope: 'read' });

    await page.goto(client.authorizationUrl({ resource: instance.url, scope: 'read write:notes' }));
    const wider = await client.redeem(await answer(page));
    expect((await addNote(wider)).isError).toBeFalsy();
  });

  test('unticked sources and powers stay out, also after a refresh', async () => {
    const client = await ask({ scope: 'read write manage' });
    expect(await flawsOf(page, 'consent')).toEqual([]);
    for (const box of await page.getByRole('checkbox').all()) await box.uncheck();
    await page.getByRole('button', { name: 'Allow' }).click();
    expect(await page.getByRole('alert').innerText()).toContain('would allow nothing');

    for (const box of await page.getByRole('checkbox').all()) await box.uncheck();
    await page.getByLabel('notes').check();
    expect((await client.refresh(await client.redeem(await answer(page)))).scope).toBe('write:notes');
  });

  test("script in a client's name stays text, and the name is marked as a claim", async () => {
    const name = '<script>document.title="x"</script><img src=x>';
    await ask({}, { client_name: `${name}\u202e` });
    expect(await page.innerText('main')).toMatch(/<img src=x> asks to act as you on studio.*its own claim/);
    expect(await page.locator('script, img').count()).toBe(0);
    expect((await answer(page, 'Deny')).searchParams.get('error')).toBe('access_denied');
  });

  test('a forged answer allows nothing', async () => {
    await ask();
    const forged = await page.request.post(page.url(), { form: { answer: 'allow', account: ada.directorId } });
    expect(forged.status()).toBe(403);
  });

  test('a link to the page is useless in another browser', async () => {
    await ask();
    const other = await newPage();
    await other.goto(page.url());
    expect(await other.innerText('h1')).toBe('This request has ended');
    expect(await flawsOf(other, 'ended')).toEqual([]);
  });

  test('an outsider cannot tell whether an instance exists', async () => {
    await fleet.addInstance({}, { name: 'private', start: false });
    const seen = [];
    for (const name of ['private', 'missing']) {
      await ask({ resource: `${broker}/mcp/${name}` });
      seen.push((await page.innerText('main')).replace(name, ''));
    }
    expect(seen[0]).toContain('No access');
    expect(seen[0]).toBe(seen[1]);
    expect(await flawsOf(page, 'outsider')).toEqual([]);
  });

  test('the person names the instance for a client that sends no resource', async () => {
    const client = await ask({ resource: undefined });
    if (!(await page.getByLabel('Its name').isVisible())) await page.click('summary');
    expect(await flawsOf(page, 'consent-choose')).toEqual([]);
    await page.getByLabel('Its name').fill('studio');
    await page.getByRole('button', { name: 'Use this instance' }).click();
    await page.waitForURL(/instance=studio/);
    expect((await addNote(await client.redeem(await answer(page)))).isError).toBeFalsy();
  });

  test('an unregistered redirect gets a page, and is not followed', async () => {
    await ask({ redirect_uri: `${await callbackUrl()}/elsewhere` });
    expect(await page.innerText('main')).toContain('invalid_redirect_uri');
    expect(await flawsOf(page, 'failed')).toEqual([]);
  });

  test('a device signs in with its code, once', async () => {
    const cli = new OAuthClient(broker, 'postern-cli');
    const response = await cli.post('/oauth/device-code', { scope: 'manage' });
    const codes = (await response.json()) as { device_code: string; user_code: string; verification_uri: string };
    const poll = () =>
      cli.token({ grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code: codes.device_code });
    expect(await poll()).toMatchObject({ error: 'authorization_pending' });

    await page.goto(`${codes.verification_uri}?user_code=WRONG`);
    expect(await flawsOf(page, 'device-code')).toEqual([]);
    await page.getByLabel('Code').fill(codes.user_code.toLowerCase());
    await page.getByRole('button', { name: 'Continue' }).click();
    await page.getByText(codes.user_code).waitFor();
    expect(await flawsOf(page, 'device-consent')).toEqual([]);
    await page.getByRole('button', { name: 'Allow' }).click();
    await page.getByText('Your terminal is signed in').waitFor();
    expect(await flawsOf(page, 'device-allowed')).toEqual([]);

    expect(decodeJwt((await poll()).access_token)).toMatchObject({ aud: `${broker}/api`, scope: 'manage' });
    expect(await poll()).toMatchObject({ error: 'invalid_grant' });
  });
});

describe('a grant', () => {
  async function expectEnded(client: OAuthClient, tokens: Tokens): Promise<void> {
    for (const replica of [0, 1]) {
      expect(await client.refresh(tokens, {}, fleet.replica(replica).url)).toMatchObject({ error: 'invalid_grant' });
      await expect.poll(() => statusOf(tokens, replica), { timeout: 2000 }).toBe(401);
    }
  }

  test('survives parallel refreshes on two replicas, and ends on a late replay of any of them', async () => {
    const { client, tokens } = await tokensByFlow(page, instance.url);
    const refreshAt = (replica: number) => client.refresh(tokens, {}, fleet.replica(replica).url);
    await fetch(`${fleet.replica(1).url}/.well-known/openid-configuration`);
    const [kept, sibling] = await Promise.all([refreshAt(0), refreshAt(1)]);
    expect([await statusOf(kept, 1), await statusOf(sibling)]).toEqual([200, 200]);

    const latest = await client.refresh(kept);
    await sleep(REUSE_MS + 100);
    expect(await client.refresh(sibling)).toMatchObject({ error: 'invalid_grant' });
    await expectEnded(client, latest);
  });

  test('ends when its client revokes it', async () => {
    const { client, tokens } = await tokensByFlow(page, instance.url);
    await client.post('/oauth/revoke', { token: tokens.refresh_token });
    await expectEnded(client, tokens);
  });

  test('gets tokens under a new key without a restart', async () => {
    const { client, tokens } = await tokensByFlow(page, instance.url);
    await fleet.store.keys.rotate('access', { compromised: true });
    const renewed = await client.refresh(tokens);
    expect(decodeProtectedHeader(renewed.access_token).kid).not.toBe(decodeProtectedHeader(tokens.access_token).kid);
    await expect.poll(() => statusOf(renewed, 1), { timeout: 2000 }).toBe(200);
  });

  async function connectSomeone() {
    const [person, browser] = await Promise.all([instance.person('Grace', 'editor'), newPage()]);
    await setPassword(fleet, browser, person);
    const { client, tokens } = await tokensByFlow(browser, instance.url);
    for (const replica of [0, 1]) await expect.poll(() => statusOf(tokens, replica)).toBe(200);
    const nextPage = () =>
      browser.goto(client.authorizationUrl({ resource: instance.url })).then(() => browser.innerText('h1'));
    return { person, browser, client, tokens, nextPage };
  }

  const director = (verb: string, { email }: Account) => fleet.cli('gateway', 'director', verb, email);

  test.each<[string, (person: Account) => Promise<unknown>]>([
    [
      'disabling, even once enabled again',
      (person) => director('disable', person).then(() => director('enable', person)),
    ],
    ['sign-out', (person) => director('sign-out', person)],
    ['a password reset', async (person) => setPassword(fleet, await newPage(), person)],
  ])('and the browser session end on %s', async (_, fence) => {
    const { person, client, tokens, nextPage } = await connectSomeone();
    await fence(person);
    await expectEnded(client, tokens);
    expect(await nextPage()).toBe('Sign in');
  });

  test('outlives the browser session, which the next authorization needs again', async () => {
    const { browser, client, tokens, nextPage } = await connectSomeone();
    await browser.goto(`${broker}/account`);
    await browser.getByRole('button', { name: 'Sign out' }).click();
    await browser.waitForURL(/sign-in/);
    expect(await nextPage()).toBe('Sign in');
    expect(await statusOf(await client.refresh(tokens))).toBe(200);
  });
});
