import { beforeAll, expect, test } from 'vitest';
import { clients } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const PATIENTLY = { timeout: 20_000 };

const tools = toolsServer();
let fleet: Fleet;
let instance: Instance;
let ada: Account;

beforeAll(async () => {
  fleet = await startFleet({ config: { limits: { agentWaitMs: 1000 } } });
  instance = await fleet.addInstance({ mcpServers: { tools: tools.config } });
  ada = await instance.person('Ada', 'editor');
});

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('while the agent is stopped tools are listed and calls say so, and when it returns there is nothing to redo', async () => {
  const connected = await Promise.all(clients.map(({ connect }) => connect(instance.url, ada.token)));
  const appendAll = (text: string) => Promise.all(connected.map((client) => client.callTool('append', { text })));
  expect(await instance.agent.stop()).toEqual({ code: 0, signal: null });

  for (const client of connected) expect((await client.listTools()).map(({ name }) => name)).toContain('append');
  for (const result of await appendAll('away')) {
    expect(result.isError).toBe(true);
    expect(outcomeOf(result)).toMatchObject({ status: 'refused', code: 'instance_offline' });
    expect(textOf(result)).toMatch(/last seen/i);
  }

  await instance.agent.start();

  expect((await appendAll('back')).map(textOf)).toEqual(connected.map(() => 'back'));
  expect(tools.eventsOf('away')).toEqual([]);
});

test('kill -9 leaves no child behind, and a write in flight ends interrupted and is not repeated', async () => {
  const client = new RawClient(instance.url, ada.token);
  const idleChild = Number(textOf((await new RawClient(instance.url, instance.owner.token).call('pid')).result));
  const busyChild = Number(textOf((await client.call('pid')).result));
  const call = client.call('slow_write', { ms: 60_000, text: 'cut short' });
  await expect.poll(() => tools.eventsOf('cut short'), PATIENTLY).toEqual(['start']);
  expect([idleChild, busyChild].map(isRunning)).toEqual([true, true]);

  await instance.agent.kill();
  await expect.poll(() => [idleChild, busyChild].filter(isRunning), PATIENTLY).toEqual([]);
  await instance.agent.start();

  const outcome = outcomeOf((await call).result);
  expect(outcome?.status).toBe('unknown');
  expect(instance.journal().filter(({ operationId }) => operationId === outcome?.operationId)).toMatchObject([
    { type: 'call.started', actor: { name: 'Ada' } },
    { type: 'call.finished', actor: { name: 'Ada' }, data: { tool: 'slow_write', status: 'interrupted' } },
  ]);
  await client.call('pid');
  expect(tools.eventsOf('cut short').filter((event) => event === 'start')).toHaveLength(1);
});

test('a second agent on the folder is refused, and the first goes on', async () => {
  const { code, stderr } = await instance.cli('agent', 'start');

  expect(code).toBe(1);
  expect(stderr).toContain(`Another agent is running in ${instance.dir}`);
  expect(textOf((await new RawClient(instance.url, ada.token).call('echo', { text: 'here' })).result)).toBe('here');
});

test('people commands take effect on a running agent at once', async () => {
  const { email, token } = await fleet.account('Bo');
  const append = () => new RawClient(instance.url, token).call('append', { text: 'by Bo' });

  await instance.cli('people', 'add', email, '--name', 'Bo', '--role', 'viewer', '--sources', 'tools');
  expect(outcomeOf((await append()).result)?.code).toBe('role_too_low');

  await instance.cli('people', 'set-role', email, 'editor');
  expect(textOf((await append()).result)).toBe('by Bo');

  await instance.cli('people', 'remove', email);
  expect((await append()).error?.data?.code).toBe('not_a_member');

  expect(tools.eventsOf('by Bo')).toEqual(['append']);
  const byOwner = { actor: { name: 'Owner' }, via: { kind: 'cli' } };
  expect(instance.journal({ type: 'person' }).slice(-3)).toMatchObject([byOwner, byOwner, byOwner]);
});

test('people commands work while the agent is stopped, and count when it starts', async () => {
  const { email, token } = await fleet.account('Cy');
  const leaver = await instance.person('Di', 'editor');
  await instance.agent.stop();

  await Promise.all([
    instance.cli('people', 'add', email, '--name', 'Cy', '--role', 'editor'),
    instance.cli('people', 'remove', leaver.email),
  ]);
  const { json: people } = await instance.cli('people', 'list');
  await instance.agent.start();

  expect(people).toContainEqual(expect.objectContaining({ name: 'Cy', email, role: 'editor' }));
  expect(people).not.toContainEqual(expect.objectContaining({ name: 'Di' }));
  expect((await new RawClient(instance.url, token).call('whoami')).result?.structuredContent).toMatchObject({
    name: 'Cy',
  });
  expect((await new RawClient(instance.url, leaver.token).call('whoami')).status).toBe(403);
});
