import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { importJWK, jwtVerify, SignJWT } from 'jose';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { tokenState } from '../../gateway/store/tokens.ts';
import { run, tempFolder } from '../harness/postern.ts';
import { type PostgresServer, startPostgres } from '../harness/postgres.ts';

const AGENT = { boot: 'boot', folder: 'folder', soleSince: 0 };
type Where = Parameters<typeof openGatewayStore>[0];

const HOUR_MS = 3_600_000;
const keyOf = (x: string) => ({ kty: 'OKP', crv: 'Ed25519', x });
const times = <Result>(count: number, make: (index: number) => Result) =>
  Array.from({ length: count }, (_, i) => make(i));

let postgres: PostgresServer;
const opened: GatewayStore[] = [];

beforeAll(async () => {
  postgres = await startPostgres();
});
afterEach(() => void vi.restoreAllMocks());
afterAll(() => Promise.all(opened.map((store) => store.close())));

async function open(where: Where): Promise<GatewayStore> {
  const store = await openGatewayStore(where);
  opened.push(store);
  return store;
}

/** Runs a statement behind the store's back. */
async function query({ dir, database }: Where, text: string): Promise<unknown[]> {
  if (database === undefined) {
    const file = new Sqlite(join(dir, DATA_FILES.gateway));
    const rows = file.prepare(text).all();
    file.close();
    return rows;
  }
  const client = new pg.Client(database);
  await client.connect();
  const { rows } = await client.query(text).finally(() => client.end());
  return rows as unknown[];
}

function setClock(ms: number): void {
  vi.spyOn(Date, 'now').mockReturnValue(ms);
}

describe.each(['SQLite', 'PostgreSQL'])('the store on %s', (engine) => {
  let where: Where;
  let store: GatewayStore;
  let serial = 0;

  async function freshPlace(): Promise<Where> {
    return { dir: tempFolder(), database: engine === 'SQLite' ? undefined : await postgres.createDatabase() };
  }
  const postern = ({ dir, database }: Where, ...args: string[]) =>
    run(['gateway', ...args, '--dir', dir, ...(database ? ['--database', database] : [])]);
  const newDirector = () => store.directors.add({ email: `director${++serial}@example.com`, name: 'Ada' });
  const newInstance = async (ownerId?: string, name = `instance-${++serial}`) =>
    store.instances.add({ name, ownerId: ownerId ?? (await newDirector()).id, joinLinkMs: HOUR_MS });
  const newToken = (directorId: string, instanceId: string | null = null) =>
    store.tokens.create({ directorId, instanceId, scopes: ['read', 'write:files'], ttlMs: HOUR_MS });
  async function stateOf(secret: string) {
    const found = await store.tokens.resolve(secret);
    return found && tokenState(found.token, found.director, Date.now());
  }

  beforeAll(async () => {
    where = await freshPlace();
    store = await open(where);
  });

  describe('opening', () => {
    test('several processes can create one store at the same time', async () => {
      const place = await freshPlace();

      const outcomes = await Promise.all(
        times(5, (i) => postern(place, 'director', 'add', `${i}@example.com`, '--name', 'Ada')),
      );

      expect(outcomes.map(({ code, stderr }) => [code, stderr])).toEqual(times(5, () => [0, '']));
      expect(await (await open(place)).directors.list()).toHaveLength(5);
    });

    test('replicas that start together agree on their secret and their key', async () => {
      const place = await freshPlace();
      const replicas = await Promise.all(times(4, () => open(place)));

      const secrets = await Promise.all(replicas.map(({ settings }) => settings.secret('sessions')));
      const keySets = await Promise.all(
        replicas.map(({ keys }) => keys.ring('assertion').then(({ published }) => published)),
      );

      expect(secrets[0]).toHaveLength(32);
      expect(secrets).toEqual(times(4, () => secrets[0]));
      expect(keySets[0]).toHaveLength(1);
      expect(keySets).toEqual(times(4, () => keySets[0]));
    });

    test('a newer format is refused', async () => {
      const place = await freshPlace();
      await open(place);
      await query(place, 'insert into formats (version) select max(version) + 1 from formats returning version');

      await expect(openGatewayStore(place)).rejects.toThrow(/has format 2.*Upgrade Postern/);
    });

    test('ping rejects once the store is closed', async () => {
      const other = await openGatewayStore(where);
      await other.ping();
      await other.close();

      await expect(other.ping()).rejects.toThrow('destroyed');
    });
  });

  test('a setting keeps its last value, and each secret is its own', async () => {
    expect(await store.settings.get('publicUrl')).toBeUndefined();
    await store.settings.set('publicUrl', 'https://old.example');
    await store.settings.set('publicUrl', 'https://new.example');

    expect(await store.settings.get('publicUrl')).toBe('https://new.example');
    expect(await store.settings.secret('one')).not.toEqual(await store.settings.secret('other'));
  });

  test("a key's public half verifies what its private half signs, and holds no secret", async () => {
    expect.assertions(2);
    for (const { kid, privateJwk, publicJwk } of (await store.keys.ring('assertion')).published) {
      const jwt = await new SignJWT({ sub: 'ada' })
        .setProtectedHeader({ alg: 'EdDSA' })
        .sign(await importJWK(privateJwk));

      expect((await jwtVerify(jwt, await importJWK(publicJwk))).payload.sub).toBe('ada');
      expect(publicJwk).toEqual({ ...keyOf(expect.any(String) as string), kid, alg: 'EdDSA' });
    }
  });

  test('neither a token nor a join code is stored', async () => {
    const { instance, joinCode } = await newInstance();
    const { token, secret } = await newToken(instance.ownerId);

    const stored = JSON.stringify([
      await query(where, 'select * from instances'),
      await query(where, 'select * from tokens'),
    ]);

    expect(stored).toContain(token.id);
    expect(stored).not.toContain(joinCode);
    expect(stored).not.toContain(secret.slice('pst_'.length));
  });

  test.each(['', 'nobody', 'a\0b', "' or 1=1 --", '%'])('looking up %j finds nothing', async (text) => {
    const { directors, instances, tokens } = store;
    const lookups = [
      directors.byId(text),
      directors.byEmail(text),
      instances.byId(text),
      instances.byName(text),
      tokens.resolve(text),
    ];

    expect(await Promise.all(lookups)).toEqual(times(5, () => undefined));
    expect(await instances.redeem(text, keyOf('a'))).toBe('unknown');
  });

  describe('directors', () => {
    test('an email is one account however it is spelt', async () => {
      const grace = await store.directors.add({ email: ' Grace@Example.com ', name: 'Grace' });

      expect(grace).toEqual({
        id: expect.stringMatching(/^dir_/),
        email: 'grace@example.com',
        username: null,
        acceptedPolicy: null,
        name: 'Grace',
        role: 'director',
        disabled: false,
        generation: 0,
        entitlement: { expiresAt: null, maxInstances: null, callsPerSecond: null },
        createdAt: expect.any(Number),
      });
      expect(await store.directors.byEmail('GRACE@example.COM')).toEqual(grace);
      await expect(store.directors.add({ email: 'grace@EXAMPLE.com', name: 'Other' })).rejects.toThrow('already');
    });

    test('any number of accounts can be without an email', async () => {
      const accounts = await Promise.all(times(2, () => store.directors.add({ email: null, name: 'Guest' })));

      expect(await store.directors.list()).toEqual(expect.arrayContaining(accounts));
    });

    test.each([
      ['ada', 'Ada'],
      ['ada@', 'Ada'],
      ['Ada <ada@example.com>', 'Ada'],
      [`${'a'.repeat(250)}@example.com`, 'Ada'],
      ['ada@example.com', ' '],
      ['ada@example.com', 'Ada\nLovelace'],
    ])('bad account details are refused (%#)', async (email, name) => {
      await expect(store.directors.add({ email, name })).rejects.toThrow(Failure);
    });

    test('an entitlement changes only in the parts given', async () => {
      const { id } = await newDirector();
      const expiresAt = Date.now() + HOUR_MS;
      await store.directors.entitle(id, { expiresAt, maxInstances: 3 });
      await store.directors.entitle(id, { maxInstances: null, callsPerSecond: 5 });

      const { entitlement } = await store.directors.entitle(id, {});

      expect(entitlement).toEqual({ expiresAt, maxInstances: null, callsPerSecond: 5 });
    });

    test('changing an unknown account is a failure', async () => {
      await expect(store.directors.setRole('dir_missing', 'admin')).rejects.toThrow(Failure);
    });
  });

  describe('instances', () => {
    test.each(['', 'Notes', 'my notes', '..', 'a/b', '-a', 'é', 'a\n', 'a'.repeat(64)])(
      'the name %j is refused',
      async (name) => {
        await expect(newInstance(undefined, name)).rejects.toThrow('cannot name an instance');
      },
    );

    test('a name is free again after removal, and inherits nothing', async () => {
      const { instance: first, joinCode } = await newInstance(undefined, 'reused');
      const bound = await newToken(first.ownerId, first.id);
      const unbound = await newToken(first.ownerId);
      await store.instances.publish(first.id, '{}');
      await expect(newInstance(undefined, 'reused')).rejects.toThrow('already an instance');

      await store.instances.remove(first.id);
      const { instance: second } = await newInstance(first.ownerId, 'reused');

      expect(second.id).not.toBe(first.id);
      expect(await store.instances.ownedBy(first.ownerId)).toEqual([second]);
      expect(await store.instances.manifest(first.id)).toBeUndefined();
      expect(await store.instances.redeem(joinCode, keyOf('a'))).toBe('unknown');
      expect([await stateOf(bound.secret), await stateOf(unbound.secret)]).toEqual([undefined, 'active']);
    });

    test('racing callers and processes cannot pass the limit of instances', async () => {
      const { id } = await newDirector();
      await store.directors.entitle(id, { maxInstances: 2 });
      const outcomes = await Promise.all(
        times(4, (i) => postern(where, 'instance', 'add', `racer-${i}`, '--director', id)),
      );
      await store.directors.entitle(id, { maxInstances: 4 });
      await Promise.allSettled(times(10, () => newInstance(id)));

      expect(outcomes.filter(({ stderr }) => stderr.includes('limit of instances'))).toHaveLength(2);
      expect(await store.instances.ownedBy(id)).toHaveLength(4);
    });

    test('a lapsed or disabled owner gets no new instance', async () => {
      const { id } = await newDirector();
      await store.directors.entitle(id, { expiresAt: Date.now() });
      await expect(newInstance(id)).rejects.toThrow('has expired');

      await store.directors.disable(id);
      await expect(newInstance(id)).rejects.toThrow('is disabled');
    });

    test('of agents that race for a join link, one gets it', async () => {
      const { instance, joinCode } = await newInstance();

      const outcomes = await Promise.all(times(8, (i) => store.instances.redeem(joinCode, keyOf(`key${i}`))));

      const winner = outcomes.findIndex((outcome) => outcome !== 'used');
      expect(outcomes.filter((outcome) => outcome === 'used')).toHaveLength(7);
      expect(await store.instances.byId(instance.id)).toEqual({
        ...instance,
        epoch: 1,
        publicKey: keyOf(`key${winner}`),
      });
    });

    test('redeeming again with the same key succeeds and leaves the channel alone', async () => {
      const { instance, joinCode } = await newInstance();
      await store.instances.redeem(joinCode, keyOf('a'));
      await store.presence.claim(instance.id, 1, 'replica', AGENT);

      const again = await store.instances.redeem(joinCode, { x: 'a', crv: 'Ed25519', kty: 'OKP' });

      expect(again).toMatchObject({ id: instance.id, epoch: 2, holder: 'replica' });
    });

    test('a join link expires', async () => {
      const { instance, joinCode } = await newInstance();
      setClock(Date.now() + HOUR_MS);

      expect(await store.instances.redeem(joinCode, keyOf('a'))).toBe('expired');
      expect(await store.instances.byId(instance.id)).toEqual(instance);
    });

    test('rejoining voids earlier links, and unseats the old key only when redeemed', async () => {
      const { instance, joinCode } = await newInstance();
      await store.instances.redeem(joinCode, keyOf('old'));
      await store.presence.claim(instance.id, 1, 'replica', AGENT);
      const voided = await store.instances.rejoin(instance.id, HOUR_MS);
      const newest = await store.instances.rejoin(instance.id, HOUR_MS);

      expect(await store.instances.redeem(voided, keyOf('new'))).toBe('unknown');
      expect(await store.instances.byId(instance.id)).toMatchObject({ publicKey: keyOf('old'), holder: 'replica' });
      expect(await store.instances.redeem(newest, keyOf('new'))).toMatchObject({
        publicKey: keyOf('new'),
        epoch: 3,
        holder: null,
      });
    });

    test('racing manifests each get a version, and the highest is kept', async () => {
      const { id } = (await newInstance()).instance;
      expect(await store.instances.manifest(id)).toBeUndefined();

      const versions = await Promise.all(times(5, (i) => store.instances.publish(id, `{"n":${i}}`)));

      expect(new Set(versions)).toEqual(new Set([1, 2, 3, 4, 5]));
      expect(await store.instances.manifest(id)).toEqual({ version: 5, json: `{"n":${versions.indexOf(5)}}` });
      expect(await store.instances.byId(id)).toMatchObject({ manifestVersion: 5 });
    });
  });

  describe('presence', () => {
    test('of replicas that claim one epoch, one wins', async () => {
      const { id } = (await newInstance()).instance;

      const won = await Promise.all(times(8, (i) => store.presence.claim(id, 0, `claimant-${i}`, AGENT)));

      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await store.presence.heldBy(`claimant-${won.indexOf(true)}`)).toEqual([{ id, epoch: 1 }]);
    });

    test('a replaced channel can neither release nor touch its successor', async () => {
      const { id } = (await newInstance()).instance;
      setClock(1000);
      await store.presence.claim(id, 0, 'old', AGENT);
      await store.presence.claim(id, 1, 'new', AGENT);

      setClock(2000);
      await store.presence.release(id, 1);
      await store.presence.touch('old');
      expect(await store.instances.byId(id)).toMatchObject({ holder: 'new', lastSeenAt: 1000 });

      await store.presence.touch('new');
      expect(await store.instances.byId(id)).toMatchObject({ holder: 'new', lastSeenAt: 2000 });

      setClock(3000);
      await store.presence.release(id, 2);
      expect(await store.instances.byId(id)).toMatchObject({ holder: null, epoch: 2, lastSeenAt: 3000 });
    });
  });

  describe('tokens', () => {
    test('a secret resolves to its token and to its Director as they are now', async () => {
      const { instance } = await newInstance();
      const { token, secret } = await newToken(instance.ownerId, instance.id);
      await store.directors.setRole(instance.ownerId, 'admin');
      const director = await store.directors.signOut(instance.ownerId);

      expect(token).toMatchObject({
        generation: 0,
        scopes: ['read', 'write:files'],
        expiresAt: token.createdAt + HOUR_MS,
      });
      expect(director).toMatchObject({ role: 'admin', generation: 1 });
      expect(await store.tokens.resolve(secret)).toEqual({ token, director });
    });

    test('a token expires, and keeps the time of its use and of its first revocation', async () => {
      const { token, secret } = await newToken((await newDirector()).id);
      setClock(token.expiresAt - 1);
      await store.tokens.markUsed(token.id);
      expect(await stateOf(secret)).toBe('active');

      setClock(token.expiresAt);
      expect(await stateOf(secret)).toBe('expired');
      await store.tokens.revoke(token.id);
      setClock(token.expiresAt + 1);
      await store.tokens.revoke(token.id);

      expect(await stateOf(secret)).toBe('revoked');
      expect(await store.tokens.list({ directorId: token.directorId })).toEqual([
        { ...token, lastUsedAt: token.expiresAt - 1, revokedAt: token.expiresAt },
      ]);
    });

    test('a disabled account gets no token, and enabling it revives none', async () => {
      const { id } = await newDirector();
      const { secret } = await newToken(id);

      await store.directors.disable(id);
      expect(await stateOf(secret)).toBe('disabled');
      await expect(newToken(id)).rejects.toThrow('is disabled');

      await store.directors.enable(id);
      expect(await stateOf(secret)).toBe('signed_out');
      expect(await stateOf((await newToken(id)).secret)).toBe('active');
    });
  });
});

test('the store outlives PostgreSQL dropping its connections, idle and busy', async () => {
  const where = { dir: tempFolder(), database: await postgres.createDatabase() };
  const store = await open(where);
  const { id } = await store.directors.add({ email: null, name: 'Ada' });
  await Promise.all(times(3, () => store.ping()));
  const blocker = new pg.Client(where.database);
  await blocker.connect();
  await blocker.query('begin; lock table directors');
  const blocked = store.directors.signOut(id).catch((error: unknown) => error);
  await vi.waitUntil(async () => (await blocker.query('select from pg_locks where not granted')).rowCount);

  await query(
    where,
    "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'postern' and datname = current_database()",
  );

  expect(await blocked).toBeInstanceOf(Error);
  await blocker.end();
  await expect.poll(() => store.directors.byId(id)).toMatchObject({ generation: 0 });
});
