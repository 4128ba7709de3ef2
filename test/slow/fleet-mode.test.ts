/* From one gateway on SQLite to replicas on PostgreSQL and a Redis that asks for TLS and a password. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Redis } from 'ioredis';
import pg from 'pg';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { privateCertificate } from '../harness/certificate.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { run, serve } from '../harness/postern.ts';
import { type PostgresServer, startPostgres } from '../harness/postgres.ts';
import { type RedisServer, startRedis } from '../harness/redis.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { provideServers } from '../harness/server-programs.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

vi.setConfig({ testTimeout: 120_000 });
const PATIENTLY = { timeout: 60_000 };
const PASSWORD = 'hunter/2';

const tools = toolsServer();
let certificate: Awaited<ReturnType<typeof privateCertificate>>;
let postgres: PostgresServer;
let redis: RedisServer;
let before: Fleet;
let instance: Instance;
let admin: Account;
/** Opened while the gateway was on SQLite. */
let session: RawClient;

beforeAll(async () => {
  await provideServers('redis', 'postgres');
  certificate = await privateCertificate();
  [postgres, redis, before] = await Promise.all([
    startPostgres(),
    startRedis({ password: PASSWORD, ...certificate }),
    startFleet(),
  ]);
  instance = await before.addInstance({ mcpServers: { tools: tools.config } });
  admin = await before.account('Ada', { role: 'admin', scope: 'diagnose' });
  session = await new RawClient(instance.url, instance.owner.token).initialize();
});

const trusting = () => ({ env: { NODE_EXTRA_CA_CERTS: certificate.certFile } });
const move = (to: string) => before.cli('gateway', 'move', '--to', to);
const sourceFile = () => join(before.dir, DATA_FILES.gateway);
const echo = async (client: RawClient) => textOf((await client.call('echo', { text: 'here' })).result);

async function query(database: string, text: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(database);
  await client.connect();
  return (await client.query<Record<string, unknown>>(text).finally(() => client.end())).rows;
}

function changeSource(statement: string): void {
  new Sqlite(sourceFile()).exec(statement).close();
}

test('replicas that start together on an empty database all come up, with one set of keys and secrets', async () => {
  const database = await postgres.createDatabase();
  const args = ['gateway', 'start', '--port', '0', '--public-url', 'http://127.0.0.1:1', '--database', database];

  const replicas = await Promise.all([1, 2, 3, 4].map(() => serve(args)));

  const keySets = await Promise.all(
    replicas.map(async ({ ready }) => {
      const metadata = await fetch(`${ready.url}/.well-known/oauth-authorization-server`);
      const { jwks_uri } = (await metadata.json()) as { jwks_uri: string };
      return (await fetch(ready.url + new URL(jwks_uri).pathname)).json();
    }),
  );
  await Promise.all(replicas.map(({ kill }) => kill('SIGKILL')));
  expect(keySets[0]).toMatchObject({ keys: [{ kid: expect.any(String) as string }] });
  expect(keySets).toEqual(replicas.map(() => keySets[0]));
  expect(await query(database, 'select distinct ordinal::int from signing_keys')).toEqual([{ ordinal: 1 }]);
  expect(await query(database, "select name from secrets where name = 'session'")).toHaveLength(1);
});

test.each([
  { fault: 'a wrong password', password: 'hunter3', trust: true, says: /WRONGPASS.*Check the user and password/ },
  { fault: 'no password', password: '', trust: true, says: /NOAUTH.*Check the user and password/ },
  { fault: 'an unknown CA', password: PASSWORD, trust: false, says: /certificate.*NODE_EXTRA_CA_CERTS/ },
])('$fault for Redis stops the start, with the remedy and no password', async ({ password, trust, says }) => {
  const url = Object.assign(new URL(redis.url), { password }).href;

  const { code, stderr } = await run(['gateway', 'start', '--port', '0', '--redis', url], trust ? trusting() : {});

  expect(code).toBe(1);
  expect(stderr).toMatch(says);
  expect(stderr).not.toContain('hunter');
});

describe('the move', () => {
  let database: string;

  test('is refused while the gateway runs', async () => {
    database = await postgres.createDatabase();
    await before.store.close();

    const { code, stderr } = await move(database);

    expect([code, stderr]).toEqual([1, expect.stringContaining('Stop the gateway first')]);
    expect(await echo(session)).toBe('here');
  });

  test('leaves nothing in the target if a table cannot be copied', async () => {
    await before.replica().stop();
    changeSource('create table strays (id text); insert into strays values (1)');

    const { code, stderr } = await move(database);

    changeSource('drop table strays');
    expect([code, stderr]).toEqual([1, expect.stringContaining('strays')]);
    expect(await query(database, "select * from pg_tables where schemaname = 'public'")).toEqual([]);
  });

  test('copies every row of every table, and leaves the source as it was', async () => {
    changeSource(`with recursive n(i) as (select 1 union all select i + 1 from n where i < 12000)
      insert into attempts select 'é' || i, 4102444800000 from n`);
    const bytes = readFileSync(sourceFile());

    expect(await move(database)).toMatchObject({ code: 0, json: [{ rows: { attempts: 12_000, instances: 1 } }] });

    expect(readFileSync(sourceFile()).equals(bytes)).toBe(true);
    const source = new Sqlite(sourceFile());
    onTestFinished(() => void source.close());
    const asText = (rows: object[]) => rows.map((row) => Object.values(row).join('|')).toSorted();
    for (const { tablename } of await query(database, "select * from pg_tables where schemaname = 'public'")) {
      const all = `select * from ${String(tablename)}`;
      const copied = (await query(database, all)).filter(({ action }) => action !== 'store.moved');
      expect(asText(copied)).toEqual(asText(source.prepare<[], object>(all).all()));
    }
  });

  test('is refused into a database that holds data', async () => {
    const { code, stderr } = await move(database);

    expect([code, stderr]).toEqual([1, expect.stringContaining('already holds data')]);
  });

  describe('and then, with replicas that start while Redis is down,', () => {
    let farUrl: string;
    let far: RawClient;

    beforeAll(async () => {
      await redis.kill();
      const args = ['--database', database, '--redis', redis.url, '--redis-prefix', 'blue'];
      const start = (port: string) => serve(['gateway', 'start', '--port', port, ...args], trusting());
      const [, { ready }] = await Promise.all([start(new URL(before.replica().url).port), start('0')]);
      farUrl = ready.url;
      far = session.at(farUrl + new URL(instance.url).pathname);
    });

    test('the old token, session and agent work on the replica that holds the channel', async () => {
      await expect.poll(() => echo(session), PATIENTLY).toBe('here');
    });

    test('the other replica is ready, and refuses a write that it cannot pass on', async () => {
      const startedAt = performance.now();

      const { result } = await far.call('append', { text: 'stranded' });

      expect(textOf(result)).toContain('gateway_unavailable');
      expect(performance.now() - startedAt).toBeLessThan(15_000);
      expect((await fetch(`${farUrl}/readyz`)).status).toBe(200);
    });

    test('once Redis is up, calls and sweeps cross it, and touch no key outside the prefix', async () => {
      await redis.restart();
      const server = new Redis(redis.url, { tls: { ca: certificate.cert } });
      onTestFinished(() => server.disconnect());
      await server.acl('SETUSER', 'default', 'resetkeys', '~blue:*');

      await expect.poll(() => echo(far), PATIENTLY).toBe('here');
      const sweep = ['fleet', 'sweep', '--reason', 'Moved', '--wait', '--gateway', farUrl, '--token', admin.token];

      expect(await run(sweep)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('completed: 1 diagnosed') as string,
      });
      expect(await server.acl('LOG')).toEqual([]);
      expect(tools.eventsOf('stranded')).toEqual([]);
    });
  });
});
