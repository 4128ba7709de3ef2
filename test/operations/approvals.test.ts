import { createHmac } from 'node:crypto';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { alsoSent } from '../../instance-agent/operations/approvals.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { portOf } from '../harness/middleboxes.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { outcomeOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 20_000 };
const tools = toolsServer({ writes: 'parallel' });
const policies = { append: { policy: 'ask' }, echo: { policy: 'ask' } };
const notices: { headers: IncomingHttpHeaders; body: string }[] = [];
let fleet: Fleet;
let instance: Instance;
let ada: TestClient;
let manager: TestClient;

beforeAll(async () => {
  const hook = createServer((request, response) => {
    void text(request).then((body) => notices.push({ headers: request.headers, body }) && response.end());
  });
  fleet = await startFleet();
  const webhook = { url: `http://127.0.0.1:${await portOf(hook)}/`, secret: 'shared' };
  instance = await fleet.addInstance({
    mcpServers: { tools: tools.config },
    tools: policies,
    webhook,
    handoffSeconds: 0.2,
  });
  ada = await connectV1(instance.url, (await instance.person('Ada <!channel>', 'editor')).token);
  manager = await connectV1(instance.url, (await fleet.token(instance.owner, { scope: 'manage write' })).token);
});

const approve = (id: string, { dir } = instance) => commandInstance(dir, 'op.approve', { id });

test('a call waits through a restart, shows its exact arguments, and runs once when approved', async () => {
  const handle = await ada.callTool('append', { text: 'exact words' }, { _meta: { force: true, progressToken: 1 } });
  const id = handleOf(handle);
  await expect.poll(() => instance.journal({ type: 'webhook.sent' }), patiently).toHaveLength(1);
  await instance.agent.restart();

  expect(handle.structuredContent).toMatchObject({ status: 'awaiting_approval' });
  expect((await instance.cli('op', 'show', id)).json).toMatchObject([
    {
      status: 'awaiting_approval',
      actor: { name: 'Ada <!channel>' },
      arguments: { text: 'exact words' },
      alsoSent: { _meta: { force: true } },
    },
  ]);
  expect((await manager.listTools()).filter(({ name }) => /approv/.test(name))).toEqual([]);
  expect(tools.eventsOf('exact words')).toEqual([]);

  const approvals = await Promise.all([instance.cli('op', 'approve', id), instance.cli('op', 'approve', id)]);

  expect(new Set(approvals.map(({ code }) => code))).toEqual(new Set([0, 1]));
  expect((await statusOf(ada, id, 20)).status).toBe('succeeded');
  expect(tools.eventsOf('exact words')).toEqual(['append']);
  expect(instance.journal({ tool: 'append' }).map(({ type, actor }) => `${type} ${actor?.role}`)).toEqual([
    'call.started editor',
    'approval.granted manager',
    'call.dispatched editor',
    'call.finished editor',
  ]);
});

test('an approver sees answers given in advance, and no progress token', () => {
  const inputResponses = { confirm: { action: 'accept' } };

  expect(alsoSent({ _meta: { progressToken: 1 } })).toBeUndefined();
  expect(alsoSent({ inputResponses })).toEqual({ inputResponses });
  expect(alsoSent({ _meta: { progressToken: 1, force: true }, inputResponses })).toEqual({
    _meta: { force: true },
    inputResponses,
  });
});

test('the webhook hears of the request and of the end, signed, without arguments or markup', async () => {
  await expect
    .poll(() => notices.map(({ body }) => JSON.parse(body) as object), patiently)
    .toMatchObject([
      { event: 'approval.requested', text: expect.stringContaining('Ada &lt;!channel&gt;') },
      { event: 'operation.ended', status: 'succeeded' },
    ]);

  for (const { headers, body } of notices) {
    const signed = [headers['webhook-id'], headers['webhook-timestamp'], body].join('.');
    expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'shared').update(signed).digest('base64')}`);
    expect(body).not.toContain('exact words');
  }
});

test('a notice that a stop cut short is sent after the next start, and so is the end of a call that a crash cut short', async () => {
  const heard: { event: string; operationId: string }[] = [];
  let answering = false;
  const hook = createServer((request, response) => {
    void text(request).then((body) => {
      heard.push(JSON.parse(body) as (typeof heard)[number]);
      return answering && response.end();
    });
  });
  const webhook = { url: `http://127.0.0.1:${await portOf(hook)}/` };
  const own = await fleet.addInstance({
    mcpServers: { tools: tools.config },
    tools: policies,
    webhook,
    handoffSeconds: 0.2,
  });
  const client = await connectV1(own.url, own.owner.token);
  const waiting = handleOf(await client.callTool('append', { text: 'unheard' }));
  await expect.poll(() => heard, patiently).toHaveLength(1);
  const denied = handleOf(await client.callTool('append', { text: 'decided meanwhile' }));
  await expect.poll(() => heard, patiently).toHaveLength(2);

  await own.agent.stop();
  await commandInstance(own.dir, 'op.deny', { id: denied });
  answering = true;
  await own.agent.start();
  await expect.poll(() => own.journal({ type: 'webhook.sent' }), patiently).toHaveLength(1);
  const crashed = handleOf(await client.callTool('slow_write', { ms: 600_000, text: 'crashed' }));
  await own.agent.restart();

  await expect.poll(() => own.journal({ type: 'webhook.sent' }), patiently).toHaveLength(2);
  expect(heard).toMatchObject([
    { event: 'approval.requested', operationId: waiting },
    { event: 'approval.requested', operationId: denied },
    { event: 'approval.requested', operationId: waiting },
    { event: 'operation.ended', operationId: crashed, status: 'interrupted' },
  ]);
});

test('a denied call never runs, and its caller learns why; a read can need approval too', async () => {
  const [denied, read] = [
    handleOf(await ada.callTool('append', { text: 'denied' })),
    handleOf(await ada.callTool('echo', { text: 'read' })),
  ];

  await instance.cli('op', 'deny', denied, '--reason', 'Not today');
  await approve(read);

  expect(await statusOf(ada, denied, 20)).toMatchObject({
    status: 'not_started',
    code: 'approval_denied',
    reason: expect.stringContaining('Not today.'),
  });
  await expect(approve(denied)).rejects.toThrow('not waiting');
  expect((await statusOf(ada, read, 20)).result?.content).toMatchObject([{ text: 'read' }]);
  expect(tools.eventsOf('denied')).toEqual([]);
});

test("approval checks the caller's role again, and a request lapses", async () => {
  const own = await fleet.addInstance({ mcpServers: { tools: tools.config }, tools: policies });
  const bob = await own.person('Bob', 'editor');
  const client = await connectV1(own.url, bob.token);
  const demoted = handleOf(await client.callTool('append', { text: 'demoted' }));
  await own.agent.stop();
  await approve(demoted, own);
  await commandInstance(own.dir, 'people.change', { person: bob.email, role: 'viewer' });
  own.configure({ mcpServers: { tools: tools.config }, tools: policies, limits: { approvalMs: 100 } });
  await own.agent.start();

  const owner = await connectV1(own.url, own.owner.token);
  const lapsed = handleOf(await owner.callTool('append', { text: 'lapsed' }));

  expect((await statusOf(client, demoted, 20)).status).toMatch(/not_started|cancelled/);
  expect(await statusOf(owner, lapsed, 20)).toMatchObject({ status: 'not_started', code: 'approval_expired' });
  expect([tools.eventsOf('demoted'), tools.eventsOf('lapsed')]).toEqual([[], []]);
});

test.each<[string, (person: Account & { personId: string }) => Promise<unknown>]>([
  ['demoting them', ({ personId }) => manager.callTool('people_set_role', { id: personId, role: 'viewer' })],
  ['revoking their token', ({ tokenId }) => fleet.store.tokens.revoke(tokenId)],
  ['disabling their account', ({ directorId }) => fleet.store.directors.disable(directorId)],
])("%s stops a person's running and waiting operations", async (name, act) => {
  const person = await instance.person(name, 'editor');
  const client = await connectV1(instance.url, person.token);
  const ids = [
    await client.callTool('slow_write', { ms: 600_000, text: name }),
    await client.callTool('append', { text: name }),
  ].map(handleOf);
  await expect.poll(() => tools.eventsOf(name), patiently).toEqual(['start']);

  await act(person);

  expect(await Promise.all(ids.map((id) => statusOf(manager, id, 20)))).toMatchObject([
    { status: 'interrupted' },
    { status: 'cancelled' },
  ]);
  expect(tools.eventsOf(name)).toEqual(['start', 'cancelled']);
});

test('People over MCP has id, name and role only, and keeps the last manager', async () => {
  const { people } = (await manager.callTool('people_list')).structuredContent as { people: { id: string }[] };

  expect(people[0]).toEqual({ id: expect.any(String), name: 'Owner', role: 'manager' });
  expect(outcomeOf(await manager.callTool('people_set_role', { id: people[0]?.id, role: 'editor' }))?.code).toBe(
    'last_manager',
  );
});
