import { join } from 'node:path';
import Database from 'better-sqlite3';
import { setTimeout as sleep } from 'node:timers/promises';
import { importJWK, SignJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { ASSERTION_TYPE } from '../../contracts/assertion.ts';
import { ACCESS_TOKEN_TYPE } from '../../contracts/oauth.ts';
import { createDirectory } from '../../gateway/accounts/directory.ts';
import { keySetOf, type KeyPurpose } from '../../gateway/store/keys.ts';
import { AssertionVerifier } from '../../instance-agent/link/assertions.ts';
import { GatewayConfig } from '../../contracts/gateway-config.ts';
import { pino } from 'pino';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 20_000 };
let fleet: Fleet;
let instance: Instance;
let grant: string | undefined;

beforeAll(async () => {
  fleet = await startFleet({ config: { allowedOrigins: ['https://app.example'] } });
  instance = await fleet.addInstance({ mcpServers: { tools: toolsServer().config } });
  const directory = createDirectory({
    store: fleet.store,
    config: GatewayConfig.parse({}),
    publicUrl: () => fleet.replica().url,
    log: pino({ enabled: false }),
  });
  const account = await directory.account({ accountId: instance.owner.directorId });
  const granted = {
    accountId: instance.owner.directorId,
    generation: account?.generation ?? -1,
    client: 'A client',
    instanceId: instance.id,
  };
  grant = (await directory.recordGrant({ ...granted, scopes: ['read', 'write'], expiresAt: Date.now() + 3_600_000 }))
    ?.grantId;
});

async function signed(purpose: KeyPurpose, typ: string, claims: object): Promise<string> {
  const { kid, privateJwk } = (await fleet.store.keys.ring(purpose)).signing;
  const jwt = new SignJWT({
    sub: instance.owner.directorId,
    grant,
    exp: Math.floor(Date.now() / 1000) + 60,
    ...claims,
  });
  return jwt
    .setProtectedHeader({ alg: privateJwk.alg ?? '', typ, kid })
    .setIssuedAt()
    .sign(await importJWK(privateJwk));
}

const accessClaims = () => ({ iss: fleet.replica().url, aud: instance.url, scope: 'read write' });
const accessToken = (claims: object = {}) => signed('access', ACCESS_TOKEN_TYPE, { ...accessClaims(), ...claims });
const echo = (token: string | undefined) => new RawClient(instance.url, token).call('echo', { text: 'hello' });

test('a 401 leads to metadata that names the broker, for any instance name', async () => {
  const url = `${fleet.replica().url}/mcp/no-such`;
  const { headers } = await new RawClient(url, undefined).call('echo');

  const metadata = /resource_metadata="([^"]+)"/.exec(headers.get('www-authenticate') ?? '')?.[1] ?? '';

  expect(await (await fetch(metadata)).json()).toMatchObject({
    resource: url,
    authorization_servers: [fleet.replica().url],
  });
});

test('an access token works only for its own resource, issuer, subject and time', async () => {
  const others = [
    { aud: `${fleet.replica().url}/api` },
    { aud: 'https://elsewhere.example/mcp' },
    { iss: 'https://elsewhere.example' },
    { sub: 'dir_other' },
    { exp: 1 },
  ];

  expect(textOf((await echo(await accessToken())).result)).toBe('hello');
  for (const claims of others) expect((await echo(await accessToken(claims))).status).toBe(401);
});

test('a write under a read-only access token is answered 403, naming the scope to ask for', async () => {
  const { status, headers } = await new RawClient(instance.url, await accessToken({ scope: 'read' })).call('append', {
    text: 'no',
  });

  expect(status).toBe(403);
  expect(headers.get('www-authenticate')).toMatch(/error="insufficient_scope".*scope="read write:tools"/);
});

test('a page of an allowed origin passes the preflight, and any other does not', async () => {
  const preflight = (origin: string) =>
    fetch(instance.url, { method: 'OPTIONS', headers: { origin, 'access-control-request-headers': 'authorization' } });

  expect(Object.fromEntries((await preflight('https://app.example')).headers)).toMatchObject({
    'access-control-allow-origin': 'https://app.example',
    'access-control-allow-headers': 'authorization',
  });
  expect((await preflight('https://other.example')).status).toBe(403);
});

test('the gateway rejects an assertion, and the agent an access token, even with the claims of the other', async () => {
  const claims = { aud: instance.id, client: '', via: 'remote', scopes: ['read'], method: 'tools/call', name: 'echo' };
  const keys = keySetOf(await fleet.store.keys.ring('assertion'));
  const verifier = new AssertionVerifier({
    instanceId: instance.id,
    now: Date.now,
    fetchKeys: () => Promise.resolve(keys),
  });
  const shown = (token: string) =>
    verifier.authorityOf(token, { method: 'tools/call', params: { name: 'echo' }, client: {} });
  const assertion = await signed('assertion', ASSERTION_TYPE, claims);

  expect(await shown(assertion)).toMatchObject({ accountId: instance.owner.directorId });
  for (const token of [await accessToken(), await signed('access', ASSERTION_TYPE, claims)])
    expect(await shown(token)).toMatchObject({ code: 'assertion_invalid' });
  for (const token of [assertion, await signed('assertion', ACCESS_TOKEN_TYPE, accessClaims())])
    expect((await echo(token)).status).toBe(401);
});

test('two rotations under load fail no call, and an agent that slept through them catches up', async () => {
  const sleeper = await fleet.addInstance({}, { owner: instance.owner });
  const tokens = [await accessToken()];
  const replies: unknown[] = [];
  let rotating = true;
  const load = (async () => {
    // A new client name needs a new assertion, so each call is signed with the key of its moment.
    for (let n = 0; rotating; n++) {
      const _meta = { 'io.modelcontextprotocol/clientInfo': { name: `client ${n}`, version: '1' } };
      replies.push(
        textOf(
          (
            await new RawClient(instance.url, tokens[n % tokens.length], '2026-07-28').call(
              'echo',
              { text: 'hello' },
              { _meta },
            )
          ).result,
        ),
      );
      await sleep(5);
    }
  })();
  process.kill(sleeper.agent.process.pid, 'SIGSTOP');

  for (let rotations = 0; rotations < 2; rotations++) {
    expect((await fleet.cli('gateway', 'keys', 'rotate')).code).toBe(0);
    await expect.poll(async () => (await fleet.store.keys.list('assertion'))[0]?.state, patiently).toBe('signing');
    tokens.push(await accessToken());
  }
  await sleep(1200);
  rotating = false;
  await load;
  process.kill(sleeper.agent.process.pid, 'SIGCONT');

  expect(new Set(replies)).toEqual(new Set(['hello']));
  expect(
    (await new RawClient(sleeper.url, instance.owner.token).call('whoami')).result?.structuredContent,
  ).toMatchObject({ name: 'Owner' });
});

test('a compromised key stops working at once, and agents are given the new set', async () => {
  const token = await accessToken();
  const { epoch = Infinity } = (await fleet.store.instances.byId(instance.id)) ?? {};
  expect((await echo(token)).status).toBe(200);

  const { json } = await fleet.cli('gateway', 'keys', 'rotate', '--compromised');

  expect(json).toMatchObject([
    { purpose: 'access', state: 'signing' },
    { purpose: 'assertion', state: 'signing' },
  ]);
  await expect.poll(async () => (await echo(token)).status, { timeout: 2000 }).toBe(401);
  await expect
    .poll(async () => (await fleet.store.instances.byId(instance.id))?.epoch, patiently)
    .toBeGreaterThan(epoch);
  expect(textOf((await echo(await accessToken())).result)).toBe('hello');
});

test('a gateway whose two key sets share a key does not start', async () => {
  const own = await startFleet();
  await own.replica().stop();
  const db = new Database(join(own.dir, 'gateway.db'));
  db.exec("UPDATE signing_keys SET public_jwk = (SELECT public_jwk FROM signing_keys WHERE purpose = 'assertion')");
  db.close();

  await expect(own.replica().start()).rejects.toThrow('both an access-token key and an assertion key');
});
