/* Every platform role, local role and scope against every built-in tool and control action. */
import { request } from 'undici';
import { beforeAll, expect, test, vi } from 'vitest';
import { ACTIONS } from '../../contracts/control/actions.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { type Message, outcomeOf, RawClient } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';
import { BYSTANDER, INSTANCE, LOCAL, PLATFORM, type Row, SCOPES, TABLE } from './access-table.ts';

const EVERY_SCOPE = 'manage write diagnose';

/** The ways of saying "not you". */
const DENIALS = new Set([
  'not_a_member',
  'role_too_low',
  'source_not_granted',
  'insufficient_scope',
  'platform_role_too_low',
  'token_confined',
  'not_a_manager',
]);

interface Caller {
  platform: (typeof PLATFORM)[number];
  local: (typeof LOCAL)[number];
  scope: (typeof SCOPES)[number];
  bound: boolean;
  client: RawClient;
  offer: string;
  listed: string[];
}

let fleet: Fleet;
let instance: Instance;
/** By account. One account's calls take turns. */
let callers: Caller[][];
let calls = 0;

async function callersOf(platform: Caller['platform'], local: Caller['local'], owner: RawClient): Promise<Caller[]> {
  const account: Account =
    local === 'outsider'
      ? await fleet.account(local)
      : await instance.person(
          local,
          local === 'bare viewer' ? 'viewer' : local,
          local === 'viewer' ? { sources: ['records'] } : {},
        );
  await fleet.store.directors.setRole(account.directorId, platform);
  const { result } = await owner.call('exchange_offer', { domain: 'notes', to: account.email });
  const { id: offer } = (result?.structuredContent ?? {}) as { id: string };
  const url = local === 'outsider' ? `${fleet.replica().url}/mcp` : instance.url;
  const tokens: Pick<Caller, 'scope' | 'bound'>[] = SCOPES.map((scope) => ({ scope, bound: false }));
  if (local !== 'outsider') tokens.push({ scope: EVERY_SCOPE, bound: true });
  return Promise.all(
    tokens.map(async ({ scope, bound }) => {
      const { token } = await fleet.token(account, { scope, instanceId: bound ? instance.id : null });
      return { platform, local, scope, bound, offer, client: new RawClient(url, token), listed: [] };
    }),
  );
}

async function listedTo({ client }: Caller): Promise<string[]> {
  const { tools = [] } = ((await client.request('tools/list')).result ?? {}) as { tools?: { name: string }[] };
  return tools.map(({ name }) => name);
}

beforeAll(async () => {
  fleet = await startFleet({ config: { limits: { actionsPerSecond: 100_000, actionBurst: 100_000 } } });
  await fleet.store.directors.add({ email: BYSTANDER, name: 'Bystander' });
  const config = { records: true, mcpServers: { large: toolsServer({ expose: 'search' }).config } };
  instance = await fleet.addInstance(config, {
    name: INSTANCE,
    owner: await fleet.account('Owner', { scope: 'manage write' }),
  });
  const owner = new RawClient(instance.url, instance.owner.token);
  await owner.call('domain_create', { domain: 'notes' });
  await owner.call('record_put', { domain: 'notes', key: 'seed', value: 'seed' });
  callers = [];
  for (const platform of PLATFORM) for (const local of LOCAL) callers.push(await callersOf(platform, local, owner));
  // The last person to be added is admitted once the agent has published them all.
  const last = callers.flat().slice(-1);
  await vi.waitUntil(async () => (await Promise.all(last.map(listedTo))).flat().includes('tool_search'), 20_000);
  await Promise.all(callers.flat().map(async (caller) => (caller.listed = await listedTo(caller))));
});

/** There are thousands of calls, and `fetch` costs more than serving one does. */
async function send<Answer>(url: string, { token }: RawClient, body: object): Promise<Answer> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', accept: 'application/json' };
  return (await (await request(url, { method: 'POST', headers, body: JSON.stringify(body) })).body.json()) as Answer;
}

async function answerTo(name: string, row: Row, { client, offer }: Caller): Promise<string> {
  const args = row.args?.({ unique: `call-${++calls}`, offer }) ?? {};
  if (row.httpOnly)
    return (await send<{ code?: string }>(`${fleet.replica().url}/api/${name}`, client, args)).code ?? 'done';
  const message = { jsonrpc: '2.0', id: calls, method: 'tools/call', params: { name, arguments: args } };
  const { result, error } = await send<Message>(client.url, client, message);
  if (error) return error.data?.code ?? error.message;
  return outcomeOf(result)?.code ?? (result?.isError ? 'failed' : 'done');
}

function isAllowed(row: Row, { platform, local, scope, bound }: Caller): boolean {
  const fits = row.platform.includes(platform) && row.local.includes(local) && row.scopes.includes(scope);
  return fits && !(bound && row.unboundOnly);
}

const label = ({ platform, local, scope, bound }: Caller) =>
  `${platform}, ${local}, "${scope}"${bound ? ', bound' : ''}`;

test('every tool and every action has a row', () => {
  const known = new Set([...callers.flat().flatMap(({ listed }) => listed), ...Object.keys(ACTIONS)]);

  expect([...known].toSorted()).toEqual(Object.keys(TABLE).toSorted());
});

async function surprisesOf(name: string, row: Row): Promise<string[]> {
  const surprises: string[] = [];
  async function check(caller: Caller): Promise<void> {
    const allowed = isAllowed(row, caller);
    const answer = await answerTo(name, row, caller);
    if (allowed ? answer !== (row.answer ?? 'done') : !DENIALS.has(answer))
      surprises.push(`${label(caller)}: ${answer}`);
    const listed = caller.listed.includes(name);
    if (!row.listedWidely && listed !== (allowed && !row.httpOnly))
      surprises.push(`${label(caller)}: listed is ${listed}`);
  }
  await Promise.all(
    (row.oneAtATime ? [callers.flat()] : callers).map(async (queue) => {
      for (const caller of queue) await check(caller);
    }),
  );
  return surprises;
}

test.each(Object.entries(TABLE))('%s serves those in its row, and nobody else', async (name, row) => {
  if (row.eventually)
    await vi.waitUntil(async () => (await surprisesOf(name, row)).length === 0, 20_000).catch(() => {});

  expect(await surprisesOf(name, row)).toEqual([]);
});

test('an action that is no tool cannot be called as one, even by an owner', async () => {
  const mighty = callers.flat().find((caller) => label(caller) === `owner, manager, "${EVERY_SCOPE}"`);
  const names = Object.keys(TABLE).filter((name) => TABLE[name]?.httpOnly);

  for (const name of names) expect(outcomeOf((await mighty?.client.call(name))?.result)?.code).toBe('unknown_tool');
});
