import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeJwt, decodeProtectedHeader } from 'jose';
import pg from 'pg';
import { beforeAll, expect, test } from 'vitest';
import { newPage } from '../harness/browser.ts';
import { connectV2In2026 } from '../harness/clients.ts';
import { watchedPage } from '../harness/console.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { createIssuer, signInAtIssuer, type TestIssuer } from '../harness/issuer.ts';
import { answer, OAuthClient, setPassword, signIn, type Tokens, tokensByFlow } from '../harness/oauth.ts';
import { freePort, run, serve, type Server, tempFolder } from '../harness/postern.ts';

let fleet: Fleet;
let instance: Instance;
let campus: TestIssuer;
let broker: string;
let server: Server<{ url: string }>;
let database: string;
/** The gateway's database, as the broker's role. */
let trespass: string;

async function query(url: string, ...statements: string[]): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    for (const statement of statements) await client.query(statement);
  } finally {
    await client.end();
  }
}

async function whoami({ access_token }: Tokens): Promise<string> {
  return JSON.stringify(await (await connectV2In2026(instance.url, access_token)).callTool('whoami'));
}

beforeAll(async () => {
  const port = String(await freePort());
  broker = `http://127.0.0.1:${port}`;
  campus = await createIssuer('Campus');
  const config = { broker: { url: broker }, issuers: [{ ...campus.config, maxAge: '10m' }] };
  fleet = await startFleet({ store: 'postgres', config });
  await query(String(fleet.database), 'CREATE ROLE broker LOGIN', 'CREATE DATABASE broker OWNER broker');
  trespass = String(fleet.database).replace('postgres@', 'broker@');
  database = new URL('/broker', trespass).href;

  const dir = tempFolder();
  copyFileSync(join(fleet.dir, 'gateway.json'), join(dir, 'gateway.json'));
  const urls = ['--gateway', fleet.replica().url, '--public-url', broker, '--database', database];
  server = await serve(['broker', 'start', '--dir', dir, '--port', port, ...urls]);
  await campus.start(broker);
  instance = await fleet.addInstance();
});

test("a broker that cannot read the gateway's tables signs a person in, and follows a rotation", async () => {
  await expect(query(trespass, 'SELECT * FROM directors')).rejects.toThrow('permission denied');
  const [ada, page] = await Promise.all([instance.person('Ada', 'editor'), newPage()]);
  await setPassword(fleet, page, ada);
  const { client, tokens } = await tokensByFlow(page, instance.url, { broker });
  expect(decodeJwt(tokens.access_token).iss).toBe(broker);
  expect(await whoami(tokens)).toContain('Ada');

  const { kid } = decodeProtectedHeader(tokens.access_token);
  expect((await fleet.store.keys.list('access')).map((key) => key.kid)).not.toContain(kid);
  expect(await run(['broker', 'keys', 'rotate', '--database', database])).toMatchObject({ code: 0 });
  let latest = tokens;
  const refreshedKid = async () => decodeProtectedHeader((latest = await client.refresh(latest)).access_token).kid;
  await expect.poll(refreshedKid, { timeout: 10_000, interval: 500 }).not.toBe(kid);
  expect([await whoami(tokens), await whoami(latest)]).toEqual(Array(2).fill(expect.stringContaining('Ada')));

  await fleet.cli('gateway', 'director', 'disable', ada.email);
  expect(await client.refresh(latest)).toMatchObject({ error: 'invalid_grant' });
  expect(server.stdout().trim().split('\n')).toHaveLength(1);
});

test('no refresh takes a federated grant past its maximum age', async () => {
  const [grace, page] = await Promise.all([instance.person('Grace', 'editor'), newPage()]);
  await fleet.cli('gateway', 'director', 'link', grace.email, '--issuer', campus.config.issuer, '--subject', 'grace');
  const client = await OAuthClient.register(broker);
  await page.goto(client.authorizationUrl({ resource: instance.url }));
  await page.getByRole('button', { name: /Campus/ }).click();
  await signInAtIssuer(page, 'grace');
  await page.getByText('Allow this client?').waitFor();
  const notAfter = Date.now() + 600_000;

  const tokens = await client.refresh(await client.redeem(await answer(page)));

  expect(tokens.expires_in).toBeLessThanOrEqual(600);
  const held = await fleet.store.tokens.resolveGrant(String(decodeJwt(tokens.access_token).grant));
  expect(held?.token.expiresAt).toBeLessThanOrEqual(notAfter);
});

test('the console signs a person in, and out, through the broker', async () => {
  const [joan, invited, page] = await Promise.all([instance.person('Joan', 'editor'), newPage(), watchedPage()]);
  await setPassword(fleet, invited, joan);
  const deepLink = `${fleet.replica().url}/console/account`;

  await page.goto(deepLink);
  await page.waitForURL(`${broker}/**`);
  await signIn(page, joan);
  await page.getByText('This browser', { exact: true }).waitFor();
  expect(page.url()).toBe(deepLink);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Email or username').waitFor();
  expect(new URL(page.url()).origin).toBe(broker);
});

test('the gateway then serves no broker', async () => {
  for (const path of ['/.well-known/oauth-authorization-server', '/oauth/authorize', '/sign-in']) {
    expect((await fetch(fleet.replica().url + path)).status).toBe(404);
  }
});

test("the gateway's key commands say that the broker has the access-token keys", async () => {
  const rotate = (...args: string[]) => fleet.cli('gateway', 'keys', 'rotate', ...args);
  const stderr = expect.stringContaining('postern broker keys') as string;

  expect(await rotate('--purpose', 'access', '--compromised')).toMatchObject({ code: 1, stderr });
  const both = await rotate();
  expect(both).toMatchObject({ code: 0, stderr });
  expect(both.json).toMatchObject([{ purpose: 'assertion' }, { purpose: 'assertion' }]);
});

test('a broker without the settings of its gateway says what to copy', async () => {
  const outcome = await run(['broker', 'start', '--gateway', fleet.replica().url, '--public-url', broker]);
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('gateway.json') as string });
});
