import { readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import type { AuditEntry } from '../../gateway/store/audit.ts';
import { changeLogin } from '../../ops/login/saved-login.ts';
import { clients } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { connectStdio } from '../harness/operations.ts';
import { run } from '../harness/postern.ts';
import { outcomeOf, RawClient } from '../harness/rpc.ts';

const DAY_MS = 86_400_000;
const manage = { scope: 'read write manage' };

let fleet: Fleet;
let instance: Instance;
let url: string;
let root: Account;
let admin: Account;

beforeAll(async () => {
  fleet = await startFleet({ config: { limits: { actionsPerSecond: 1000 } } });
  url = fleet.replica().url;
  root = await fleet.account('Root', { role: 'owner', ...manage });
  admin = await fleet.account('Admin', { role: 'admin', ...manage });
  instance = await fleet.addInstance({}, { owner: admin });
});

async function api<Result = object>({ token }: Account, name: string, input: object = {}) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`${url}/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
  return (await response.json()) as Result & { code?: string };
}

const codeOf = async (...request: Parameters<typeof api>) => (await api(...request)).code ?? 'done';
const trail = (filter: object) => api<{ entries: AuditEntry[]; nextCursor?: string }>(root, 'platform_audit', filter);

async function toolsAt(endpoint: string, { token }: Account): Promise<{ name: string; description: string }[]> {
  const { result } = await new RawClient(endpoint, token).request('tools/list');
  return (result as unknown as { tools: { name: string; description: string }[] }).tools;
}

describe('platform roles', () => {
  test('nobody gives a role above their own, or acts on someone above them', async () => {
    const director = root.email;
    const codes = await Promise.all([
      codeOf(admin, 'platform_set_role', { director: admin.email, role: 'owner' }),
      codeOf(admin, 'platform_add_director', { email: 'new@example.com', name: 'New', role: 'owner' }),
      codeOf(admin, 'platform_set_role', { director, role: 'director' }),
      ...['disable', 'enable', 'sign_out', 'entitle', 'invite'].map((verb) =>
        codeOf(admin, `platform_${verb}`, { director }),
      ),
    ]);

    expect(new Set(codes)).toEqual(new Set(['outranked']));
  });

  test('the last owner stays, even when two step down at once', async () => {
    const second = await fleet.account('Second', { role: 'owner', ...manage });
    const stepDown = (owner: Account) => codeOf(owner, 'platform_set_role', { director: owner.email, role: 'admin' });

    expect((await Promise.all([stepDown(root), stepDown(second)])).toSorted()).toEqual(['done', 'last_owner']);
    await fleet.store.directors.setRole(root.directorId, 'owner');
    await fleet.store.directors.disable(second.directorId);
    expect(await codeOf(root, 'platform_disable', { director: root.email })).toBe('last_owner');
  });

  test('a demotion counts at the very next action', async () => {
    const brief = await fleet.account('Brief', { role: 'admin', ...manage });
    expect(await codeOf(brief, 'platform_keys')).toBe('done');
    await fleet.store.directors.setRole(brief.directorId, 'director');

    expect(await codeOf(brief, 'platform_add_director', { email: 'x@example.com', name: 'X' })).toBe(
      'platform_role_too_low',
    );
  });

  test('a link opens only a new account, and dies when that account is promoted', async () => {
    const director = 'fresh@example.com';
    await api(admin, 'platform_add_director', { email: director, name: 'Fresh' });
    const { inviteUrl } = await api<{ inviteUrl: string }>(admin, 'platform_invite', { director });
    const find = () => fleet.store.accountInvitations.find(inviteUrl.split('/').at(-1) ?? '');
    expect(await find()).toMatchObject({ email: director });
    await api(root, 'platform_set_role', { director, role: 'admin' });

    expect(await find()).toBe('invitation_unknown');
    expect(await codeOf(admin, 'platform_invite', { director: (await fleet.account('Busy')).email })).toBe(
      'not_possible',
    );
  });
});

test('a billing system sets an entitlement over HTTP, and a misspelt limit is refused', async () => {
  const customer = await fleet.account('Customer', manage);
  const entitle = (input: object) => codeOf(admin, 'platform_entitle', { director: customer.email, ...input });
  await entitle({ expires: '2099-01-31T00:00:00Z', maxInstances: 0, callsPerSecond: 7 });
  expect(await codeOf(customer, 'account_join_link', { name: 'paid' })).toBe('not_possible');
  await entitle({ maxInstances: null });

  expect(await api(customer, 'account_show')).toMatchObject({
    entitlement: { expiresAt: '2099-01-31T00:00:00.000Z', maxInstances: null, callsPerSecond: 7 },
  });
  expect(await entitle({ maxInstance: 1 })).toBe('invalid_arguments');
  expect(await entitle({ expires: 'soon' })).toBe('invalid_arguments');
});

test("a token for one instance sees and revokes nothing beyond it, and nobody revokes another's", async () => {
  const bound = await fleet.token(admin, { ...manage, instanceId: instance.id });
  await api(admin, 'account_join_link', { name: 'other' });

  expect(await api(bound, 'account_instances')).toMatchObject({
    instances: [{ name: instance.name, state: 'online' }],
  });
  expect(await api(bound, 'account_tokens')).toMatchObject({ tokens: [{ id: bound.tokenId, current: true }] });
  expect(await codeOf(bound, 'account_revoke', { id: admin.tokenId })).toBe('token_unknown');
  expect(await codeOf(root, 'account_revoke', { id: bound.tokenId })).toBe('token_unknown');
  expect(await codeOf(admin, 'account_revoke', { id: bound.tokenId })).toBe('done');
  await expect.poll(() => codeOf(bound, 'account_show'), { timeout: 10_000 }).toBe('token_revoked');
});

describe('as tools', () => {
  test.each(clients)('$name reaches them at /mcp with no instance', async ({ connect }) => {
    const client = await connect(`${url}/mcp`, root.token);

    expect((await client.listTools()).map(({ name }) => name)).toContain('platform_rotate_keys');
    expect((await client.callTool('account_show')).structuredContent).toMatchObject({ role: 'owner' });
    expect(outcomeOf(await client.callTool('whoami'))?.code).toBe('not_a_member');
    await client.close();
  });

  test('they work while the agent is away, and its tools cannot take their names', async () => {
    const away = await fleet.addInstance({}, { owner: await fleet.account('Away', manage), start: false });
    const member = {
      id: 'p',
      accountId: away.owner.directorId,
      name: 'Away',
      role: 'manager',
      sources: null,
      expiresAt: null,
    };
    const tools = ['account_show', 'platform_audit', 'witness_reset', 'fleet_vehicles'].map((name) => ({
      definition: { name, description: "The agent's", inputSchema: { type: 'object' } },
      rule: { source: null, access: 'read', role: 'viewer' },
    }));
    const manifest = { agentVersion: '0', roster: [member], listings: [{ source: null, tools }] };
    await fleet.store.instances.publish(away.id, JSON.stringify(manifest));
    const client = new RawClient(away.url, away.owner.token);

    expect(
      (await toolsAt(away.url, away.owner)).filter(({ description }) => description === "The agent's"),
    ).toMatchObject([{ name: 'fleet_vehicles' }]);
    expect((await client.call('account_show')).result?.structuredContent).toMatchObject({ name: 'Away' });
    expect(outcomeOf((await client.call('witness_reset')).result)?.code).toBe('unknown_tool');
  });

  test("a source keeps all of its tools, and the one that wants an action's name gets another", async () => {
    const modules = { fleet: fileURLToPath(new URL('../fixtures/vehicles-module.mjs', import.meta.url)) };
    const depot = await fleet.addInstance({ modules }, { owner: await fleet.account('Depot', manage) });
    const listed = await toolsAt(depot.url, depot.owner);
    const names = listed.filter(({ description }) => description === 'From the module.').map(({ name }) => name);
    const client = new RawClient(depot.url, depot.owner.token);

    expect(names).toEqual([expect.stringMatching(/^fleet_list_[0-9a-f]{8}$/), 'fleet_vehicles']);
    expect(await Promise.all(names.map((name) => client.call(name)))).toMatchObject([
      { result: { content: [{ text: 'two vans' }] } },
      { result: { content: [{ text: 'vans' }] } },
    ]);
    expect(outcomeOf((await client.call('fleet_list')).result)?.code).toBe('platform_role_too_low');
  });
});

describe('under the login', () => {
  const signIn = ({ token }: Account) =>
    changeLogin(instance.dir, async () => ({
      gatewayUrl: url,
      allowHttp: false,
      tokens: { accessToken: token, expiresAt: Date.now() + DAY_MS },
    }));

  test('stdio acts as whoever signed in, and not at all as someone else or under a lower role', async () => {
    const bo = await instance.person('Bo', 'manager');
    await signIn(admin);
    const connections = [[], ['--as', admin.email], ['--as', bo.email], ['--role', 'editor']];
    const answers = connections.map(async (options) => {
      const result = await (await connectStdio(instance.dir, ...options)).callTool('account_show');
      return outcomeOf(result)?.code ?? (result.structuredContent as { name: string }).name;
    });

    expect(await Promise.all(answers)).toEqual(['Admin', 'Admin', 'login_required', 'login_required']);
  });

  test('the gateway decides, whether the cached verdict is forged or stale', async () => {
    const cy = await fleet.account('Cy', manage);
    await signIn(cy);
    const entitle = () => instance.cli('platform', 'entitle', cy.email, '--max-instances', '3', '--expires', 'never');
    expect((await entitle()).stderr).toContain('needs the platform role admin, and yours is director');
    const file = join(instance.dir, 'verdict.json');
    const honest = readFileSync(file, 'utf8');

    writeFileSync(file, honest.replace('"director"', '"owner"'));
    expect((await entitle()).stderr).toContain('needs the platform role admin, and yours is director');

    writeFileSync(file, honest);
    await fleet.store.directors.setRole(cy.directorId, 'admin');
    await expect.poll(() => api(cy, 'standing'), { timeout: 10_000 }).toMatchObject({ role: 'admin' });
    expect((await entitle()).json).toMatchObject([{ entitlement: { maxInstances: 3, expiresAt: null } }]);
  });
});

test('the trail names the actor of each change, in pages, and holds no secret', async () => {
  const di = await fleet.account('Di', manage);
  const grant = { directorId: di.directorId, generation: 0, instanceId: null, scopes: ['read'], client: 'An IDE' };
  const id = await fleet.store.tokens.recordGrant({ ...grant, expiresAt: Date.now() + DAY_MS });
  expect(await api(di, 'account_clients')).toMatchObject({ clients: [{ id, client: 'An IDE' }] });
  await new RawClient(`${url}/mcp`, di.token).call('account_revoke', { id });
  await api(admin, 'platform_disable', { director: di.email });
  await fleet.cli('gateway', 'director', 'enable', di.email);

  const first = await trail({ subject: di.email, limit: 2 });
  const second = await trail({ subject: di.email, limit: 2, cursor: first.nextCursor });
  expect([...first.entries, ...second.entries]).toMatchObject([
    { action: 'director.enabled', actor: { kind: 'operator', name: userInfo().username, via: 'cli' } },
    { action: 'director.disabled', actor: { id: admin.directorId, via: 'api', tokenId: admin.tokenId } },
    { action: 'grant.revoked', actor: { id: di.directorId, via: 'mcp' } },
    { action: 'grant.given', actor: { id: di.directorId, via: 'browser' } },
  ]);
  expect((await trail({ actor: instance.name })).entries).toMatchObject([{ action: 'instance.joined' }]);
  const { stdout } = await run(['platform', 'audit', '--limit', '500', '--gateway', url, '--token', root.token]);
  expect(stdout).toContain('token.created');
  // Every secret, and every digest of one, is at least this long.
  expect(stdout).not.toMatch(/\w[\w-]{42}/);
});

test('Directors are listed in pages that miss nobody', async () => {
  type Page = { directors: { id: string }[]; nextCursor?: string };
  const first = await api<Page>(admin, 'platform_directors', { limit: 1 });
  const rest = await api<Page>(admin, 'platform_directors', { cursor: first.nextCursor });

  expect([...first.directors, ...rest.directors].map(({ id }) => id)).toEqual(
    (await fleet.store.directors.list()).map(({ id }) => id),
  );
});
