import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { JOIN_LINK_PATH, JoinOffer } from '../../contracts/api.ts';
import { apiAccess, postToApi } from '../../ops/login/api-access.ts';
import { freePort, run, serve, tempFolder } from '../harness/postern.ts';

const dir = tempFolder();
let origin: string;

const gateway = (...args: string[]) => run(['gateway', ...args, '--dir', dir, '--json']);
const init = (url = origin, owner = 'ada@example.com') => gateway('init', '--public-url', url, '--owner', owner);
const links = async () => (await init()).json[0] as { joinUrl: string; inviteUrl: string };

beforeAll(async () => {
  const port = await freePort();
  origin = `http://localhost:${port}`;
  await init('https://mistyped.example.com');
  await init();
  await serve(['gateway', 'start', '--port', String(port), '--dir', dir]);
});

test('a second init renews unused links, and keeps the settings and an agent that has joined', async () => {
  const [first, second] = [await links(), await links()];
  expect(second.inviteUrl).toContain(`${origin}/invite/`);
  expect((await run(['agent', 'join', first.joinUrl])).stderr).toContain('does not know that join link');
  expect((await run(['agent', 'join', second.joinUrl])).stdout).toContain('as "main"');

  writeFileSync(join(dir, 'gateway.json'), '{ /* mine */ }');
  expect((await links()).joinUrl).toBeNull();
  expect(readFileSync(join(dir, 'gateway.json'), 'utf8')).toContain('mine');
  expect(readFileSync(join(dir, 'Caddyfile'), 'utf8')).toContain(origin);
  expect((await gateway('director', 'list')).json).toMatchObject([{ name: 'ada', role: 'owner' }]);
  expect((await init('https://other.example.com')).stderr).toContain('Agents have joined');
});

test('init refuses another owner, and a public URL without TLS', async () => {
  expect((await init(origin, 'eve@example.com')).stderr).toContain('owner is ada@example.com');
  expect((await init('http://gateway.example.com')).stderr).toContain('has no TLS');
});

describe('asking the API for a join link', () => {
  async function askerWith(...flags: string[]) {
    const [{ token }] = (await gateway('token', 'create', '--director', 'bo@example.com', ...flags)).json as [
      { token: string },
    ];
    const access = await apiAccess({ gateway: origin, token });
    return (body: object) => postToApi(access, JOIN_LINK_PATH, body, JoinOffer);
  }

  beforeAll(async () => {
    await gateway('director', 'add', 'bo@example.com', '--name', 'Bo');
    await gateway('director', 'entitle', 'bo@example.com', '--max-instances', '1');
  });

  test("makes an instance within the entitlement, and rejoins only the caller's own, on request", async () => {
    const ask = await askerWith('--scope', 'manage');

    await expect(ask({ name: 'No Good' })).rejects.toThrow('cannot name an instance');
    await expect(ask({ name: 'main' })).rejects.toThrow('is not free');
    await expect(ask({ name: 'main', rejoin: true })).rejects.toThrow('You own no instance');
    await ask({ name: 'lab' });
    await expect(ask({ name: 'lab' })).rejects.toThrow('--rejoin');
    await expect(ask({ name: 'more' })).rejects.toThrow('limit of instances');
    const { joinUrl } = await ask({ name: 'lab', rejoin: true });
    expect((await run(['agent', 'join', joinUrl])).stdout).toContain('as "lab"');
  });

  test('needs a token with manage that is bound to no instance', async () => {
    const [writer, bound] = [await askerWith(), await askerWith('--scope', 'manage', '--instance', 'lab')];

    await expect(writer({ name: 'lab', rejoin: true })).rejects.toThrow('needs the scope "manage"');
    await expect(bound({ name: 'lab', rejoin: true })).rejects.toThrow('beyond the one instance');
    expect((await fetch(`${origin}/api/account_join_link`, { method: 'POST' })).status).toBe(401);
  });
});
