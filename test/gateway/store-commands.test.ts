import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { freePort, run, tempFolder } from '../harness/postern.ts';

const DAY_MS = 86_400_000;
const dir = join(tempFolder(), 'data');
/** Stays open, as a running replica's would. */
let store: GatewayStore;

const gateway = (line: string, folder = dir) => run(['gateway', ...line.split(' '), '--dir', folder]);

async function resultOf<Result = unknown>(line: string): Promise<Result> {
  const { code, stderr, json } = await gateway(`${line} --json`);
  expect({ code, stderr, lines: json.length }).toEqual({ code: 0, stderr: '', lines: 1 });
  return json[0] as Result;
}

beforeAll(async () => {
  await resultOf('director add ada@example.com --name Ada --role owner');
  store = await openGatewayStore({ dir });
});
afterAll(() => store.close());

test('only their owner can read the folder and its files', () => {
  const modeOf = (name: string) => (statSync(join(dir, name)).mode & 0o777).toString(8);

  expect(modeOf('.')).toBe('700');
  expect(readdirSync(dir).map(modeOf)).toEqual(['600', '600', '600']);
});

test('an account is changed, limited, disabled and enabled', async () => {
  const { id } = await resultOf<{ id: string }>('director add grace@example.com --name Grace');

  expect(await resultOf('director set-role Grace@example.com admin')).toMatchObject({ id, role: 'admin' });
  expect(await resultOf(`director entitle ${id} --expires 1d --max-instances 0 --calls-per-second 5`)).toMatchObject({
    entitlement: { expiresAt: expect.closeTo(Date.now() + DAY_MS, -5), maxInstances: 0, callsPerSecond: 5 },
  });
  expect(await resultOf(`director entitle ${id} --expires never --max-instances unlimited`)).toMatchObject({
    entitlement: { expiresAt: null, maxInstances: null, callsPerSecond: 5 },
  });
  expect(await resultOf(`director disable ${id}`)).toMatchObject({ disabled: true, generation: 1 });
  expect((await gateway('director list')).stdout).toMatch(/grace@example.com +Grace +admin +disabled/);
  expect(await resultOf(`director enable ${id}`)).toMatchObject({ disabled: false, generation: 1 });
  expect(await resultOf(`director sign-out ${id}`)).toMatchObject({ generation: 2 });
});

test('join links use the remembered public URL, and can be redeemed', async () => {
  const added = await resultOf<{ joinUrl: string }>('instance add notes --director ada@example.com');
  await store.settings.set('publicUrl', 'https://gateway.example/');
  const { joinUrl } = await resultOf<{ joinUrl: string }>('instance rejoin notes');
  await store.instances.redeem(joinUrl.replace('https://gateway.example/join/', ''), { kty: 'OKP' });

  expect(added.joinUrl).toMatch(/^http:\/\/127\.0\.0\.1:8787\/join\/[\w-]{43}$/);
  expect(await resultOf('instance list')).toMatchObject({
    name: 'notes',
    owner: 'ada@example.com',
    joined: true,
    url: 'https://gateway.example/mcp/notes',
  });
  await resultOf('instance remove notes');
  expect((await gateway('instance list')).stdout).toContain('There are no instances');
});

test('a token is shown once, and can be revoked', async () => {
  type Made = { id: string; token: string; url: string };
  const instance = await resultOf<{ id: string }>('instance add wiki --director ada@example.com');
  const plain = await resultOf<Made>('token create --director ada@example.com');
  const narrow = await resultOf<Made>('token create --director ada@example.com --instance wiki --scope read --ttl 1d');
  await resultOf(`token revoke ${narrow.id}`);
  const [table, lines] = await Promise.all([gateway('token list'), gateway('token list --json')]);

  expect([plain.url, narrow.url].map((url) => new URL(url).pathname)).toEqual(['/mcp', '/mcp/wiki']);
  expect(await store.tokens.resolve(plain.token)).toMatchObject({
    token: { instanceId: null, scopes: ['read', 'write'], expiresAt: expect.closeTo(Date.now() + 30 * DAY_MS, -5) },
  });
  expect(lines.json).toMatchObject([
    { id: plain.id, state: 'active' },
    { id: narrow.id, state: 'revoked', instanceId: instance.id, scopes: ['read'] },
  ]);
  expect(table.stdout).toMatch(/wiki +read +revoked/);
  expect(table.stdout + lines.stdout).not.toContain('pst_');
});

test.each([
  ['director add ADA@example.com --name Ada', 1, 'already a Director'],
  ['director disable nobody@example.com', 1, 'no Director "nobody@example.com"'],
  ['token create --director ada@example.com --instance missing', 1, 'no instance named "missing"'],
  ['token revoke tok_missing', 1, 'no such token'],
  ['director set-role ada@example.com king', 2, 'director, admin, owner'],
  ['director entitle ada@example.com --max-instances many', 2, 'Or write "unlimited"'],
  ['token create --director ada@example.com --scope everything', 2, 'is not a scope'],
])('"%s" exits %i and says why', async (line, code, cause) => {
  expect(await gateway(line)).toEqual({ code, stdout: '', stderr: expect.stringContaining(cause) });
});

test('listing in a folder with no gateway creates none', async () => {
  const folder = join(tempFolder(), 'mistyped');

  expect(await gateway('director list', folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`no gateway in ${folder}`),
  });
  expect(existsSync(folder)).toBe(false);
});

test('a file that is not a store is named', async () => {
  const folder = tempFolder();
  const file = join(folder, DATA_FILES.gateway);
  writeFileSync(file, 'not a database '.repeat(100));

  expect(await gateway('director list', folder)).toMatchObject({ code: 1, stderr: expect.stringContaining(file) });
});

test.each([
  ['postgres://ada:hunter2@127.0.0.1:PORT/db', 'ECONNREFUSED'],
  ['postgres://ada@127.0.0.1:PORT/db?password=hunter2', 'ECONNREFUSED'],
  ['postgres://ada:1/hunter2@127.0.0.1:PORT/db', 'percent-encoded'],
  ['ada:hunter2@127.0.0.1:PORT/db', 'not a PostgreSQL URL'],
])('the unusable database %s is reported without its password', async (url, cause) => {
  const { code, stderr } = await gateway(`director list --database ${url.replace('PORT', String(await freePort()))}`);

  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(cause) });
  expect(stderr).not.toContain('hunter2');
});
