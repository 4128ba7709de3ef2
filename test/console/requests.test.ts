import { beforeAll, expect, test } from 'vitest';
import { CONSOLE_API, CONSOLE_PATHS, type Home } from '../../contracts/console-api.ts';
import { CONSOLE_REQUESTS, type ConsoleRequestName } from '../../contracts/console.ts';
import { grantConsole, ticketLink } from '../../gateway/console/tickets.ts';
import { digestOf } from '../../gateway/store/identifiers.ts';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type ConsoleClient, consoleClient } from '../harness/console-client.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { post } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 20_000 };
const tools = toolsServer({ writes: 'parallel' });
let fleet: Fleet;
let instance: Instance;
let ada: Account & { personId: string };
let adaCalls: TestClient;
let owner: ConsoleClient;
let editor: ConsoleClient;
let viewer: ConsoleClient;

beforeAll(async () => {
  fleet = await startFleet();
  const broken = { command: process.execPath, args: ['-e', 'console.error("key hunter2 refused"); process.exit(3)'] };
  const config = { mcpServers: { tools: tools.config, broken }, tools: { routed: { policy: 'ask' } } };
  instance = await fleet.addInstance({ ...config, handoffSeconds: 0.2 });
  ada = await instance.person('Ada', 'editor');
  adaCalls = await connectV1(instance.url, ada.token);
  owner = await consoleClient(fleet, instance.owner);
  editor = await consoleClient(fleet, ada);
  viewer = await consoleClient(fleet, await instance.person('Vic', 'viewer'));
  await adaCalls.callTool('append', { text: 'words', path: '/private/place' });
});

test("home lists the instances that one owns or belongs to, and no one else's", async () => {
  const outsider = await consoleClient(fleet, await fleet.account('Olive', { role: 'owner' }));
  const cardsOf = async (client: ConsoleClient) => (await client.post<Home>(CONSOLE_API.home)).body.instances;

  await expect
    .poll(() => cardsOf(owner), patiently)
    .toMatchObject([{ state: 'online', owned: true, witnessed: { size: expect.any(Number) as number } }]);
  expect(await cardsOf(viewer)).toMatchObject([{ name: instance.name, role: 'viewer', owned: false, witnessed: null }]);
  expect(await cardsOf(outsider)).toEqual([]);
  expect(await outsider.ask(instance.name, 'overview', {})).toEqual(await outsider.ask('no-such', 'overview', {}));
});

test("a viewer sees nothing of others' work, and a manager sees it without its arguments", async () => {
  const seenBy = async ({ ask }: ConsoleClient) => ({
    activity: await ask(instance.name, 'activity', {}),
    operations: await ask(instance.name, 'operations', {}),
    usage: await ask(instance.name, 'usage', { days: 1 }),
    sources: await ask(instance.name, 'sources', {}),
    calls: (await ask(instance.name, 'chart', { range: 'hour' })).buckets.reduce((sum, { calls }) => sum + calls, 0),
  });
  const [ofViewer, ofEditor, ofOwner] = await Promise.all([seenBy(viewer), seenBy(editor), seenBy(owner)]);

  expect(ofViewer).toMatchObject({
    activity: { entries: [] },
    operations: { page: [] },
    usage: { people: [] },
    sources: { sources: [] },
    calls: 0,
  });
  expect(JSON.stringify(ofEditor)).toContain('/private/place');
  expect(ofOwner).toMatchObject({ usage: { people: [{ name: 'Ada', calls: 1 }] }, calls: 1 });
  expect(ofOwner.sources.sources.map(({ state }) => state)).toEqual(['ready', 'failing']);
  expect(JSON.stringify(ofOwner)).not.toMatch(/private|hunter2|@example/);
});

test("the instance refuses a viewer and an editor each of a manager's requests, and journals the changes", async () => {
  const names = Object.keys(CONSOLE_REQUESTS) as ConsoleRequestName[];
  const refusedTo = async (client: ConsoleClient) => {
    const answers = await Promise.all(names.map((name) => client.ask(instance.name, name, {})));
    return names.filter((_, i) => answers[i]?.code === 'role_too_low');
  };
  const managing = 'approvals approval approve deny people changePerson removePerson invite withdrawInvitation consent';

  expect((await refusedTo(viewer)).join(' ')).toBe(managing);
  expect((await refusedTo(editor)).join(' ')).toBe(managing);
  expect(await refusedTo(owner)).toEqual([]);
  expect(instance.journal({ type: 'call.refused', tool: 'console/approve' })).toMatchObject([
    { actor: { name: 'Vic' }, via: { kind: 'console' }, data: { code: 'role_too_low' } },
    { actor: { name: 'Ada' }, via: { kind: 'console' }, data: { code: 'role_too_low' } },
    { actor: { name: instance.owner.name }, data: { code: 'invalid_arguments' } },
  ]);
  expect(instance.journal({ type: 'call.refused', tool: 'console/people' })).toEqual([]);
});

test('a manager sees the exact arguments only while they wait, and the approval is journalled as theirs', async () => {
  const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"routed","arguments":{"n":9007199254740993}}}`;
  await post(instance.url, ada.token, call);
  const { approvals } = await owner.ask(instance.name, 'approvals', {});
  const id = approvals[0]?.operationId ?? '';

  expect((await owner.ask(instance.name, 'approval', { id })).argumentsJson).toBe('{\n  "n": 9007199254740993\n}');
  await owner.ask(instance.name, 'approve', { id });

  expect(await owner.ask(instance.name, 'approval', { id })).toMatchObject({ code: 'not_possible' });
  expect(instance.journal({ type: 'approval.granted' })).toMatchObject([
    { operationId: id, actor: { name: instance.owner.name }, via: { kind: 'console' } },
  ]);
});

test("a manager's MCP token reaches no request of the console's", async () => {
  const { token } = instance.owner;
  const { url } = fleet.replica();
  const id = handleOf(await adaCalls.callTool('routed', {}));
  const asMethod = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'console/approve', params: { id } });
  const headers = { authorization: `Bearer ${token}`, origin: url, 'content-type': 'application/json' };
  const path = `${CONSOLE_API.instances}/${instance.name}/approve`;

  await post(instance.url, token, asMethod);
  expect((await fetch(url + path, { method: 'POST', headers, body: JSON.stringify({ id }) })).status).toBe(401);

  expect(await owner.ask(instance.name, 'deny', { id })).toMatchObject({ code: 'approval_denied' });
});

test("a viewer cannot cancel another's call, and a manager can", async () => {
  const id = handleOf(await adaCalls.callTool('slow_read', { text: 'slow', ms: 60_000 }));

  expect(await viewer.ask(instance.name, 'cancel', { id })).toMatchObject({ code: 'operation_unknown' });
  expect((await owner.ask(instance.name, 'operations', {})).open).toMatchObject([{ operationId: id }]);
  await owner.ask(instance.name, 'cancel', { id });

  expect((await statusOf(adaCalls, id, 20)).status).toBe('cancelled');
});

test('a change of role keeps the rest of the access, and the last manager stays', async () => {
  const { personId: id } = await instance.person('Eve', 'viewer', { sources: ['tools'] });
  const { me } = await owner.ask(instance.name, 'overview', {});

  expect(await owner.ask(instance.name, 'changePerson', { id, role: 'editor' })).toMatchObject({
    role: 'editor',
    sources: ['tools'],
  });
  expect(await owner.ask(instance.name, 'removePerson', { id: me.id })).toMatchObject({ code: 'not_possible' });
});

test('a request from another origin changes nothing, and a session ends with its grant', async () => {
  const session = await consoleClient(fleet, instance.owner);

  expect((await session.post(CONSOLE_API.signOut, {}, 'http://127.0.0.1:1')).status).toBe(403);
  expect((await session.post(CONSOLE_API.home)).status).toBe(200);
  await owner.post(`${CONSOLE_API.actions}/account_revoke`, { id: session.grantId });

  await expect.poll(async () => (await session.post(CONSOLE_API.home)).status, patiently).toBe(401);
});

test('a ticket that one browser asked for signs no other in', async () => {
  const { store } = fleet;
  const { url } = fleet.replica();
  const setOut = await fetch(url + CONSOLE_PATHS.signIn, { redirect: 'manual' });
  const state = new URL(setOut.headers.get('location') ?? '').searchParams.get('state') ?? '';
  const expiresAt = Date.now() + 60_000;
  const grantId = await grantConsole(
    store,
    await store.directors.add({ email: 'm@example.com', name: 'M' }),
    expiresAt,
  );
  const enter = async (cookie: string, asked = state) => {
    const link = await ticketLink(store, url, { grantId, expiresAt, state: asked }, 60_000);
    return (await fetch(link, { redirect: 'manual', headers: { cookie } })).status;
  };

  expect(await enter('')).toBe(410);
  expect(await enter('', digestOf(''))).toBe(410);
  expect(await enter(setOut.headers.getSetCookie()[0]?.split(';')[0] ?? '')).toBe(303);
});
