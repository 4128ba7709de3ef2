import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect, test } from 'vitest';
import { consoleClient } from '../harness/console-client.ts';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { connectV1 } from '../harness/clients.ts';
import { startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

test('nothing that an instance sends holds a contact field or a credential, but for the one lookup of people add', async () => {
  const fleet = await startFleet();
  let sent = '';
  const tap = createServer((fromAgent) => {
    const toGateway = connect(Number(new URL(fleet.replica().url).port), '127.0.0.1');
    fromAgent.on('data', (chunk) => (sent += chunk.toString())).on('error', () => toGateway.destroy());
    fromAgent.pipe(toGateway.on('error', () => fromAgent.destroy())).pipe(fromAgent);
  }).listen(0, '127.0.0.1');
  onCleanUp(() => tap.close());
  await once(tap, 'listening');
  const personal = toolsServer({ env: { TOKEN: '${credential.api}', SHARED: '${input:shared}' } }).config;
  const instance = await fleet.addInstance({ mcpServers: { personal } }, { start: false });
  const enrolment = readEnrolment(instance.dir);
  saveEnrolment(instance.dir, { ...enrolment, gatewayUrl: `http://127.0.0.1:${(tap.address() as AddressInfo).port}` });
  const store = (stdin: string, ...args: string[]) =>
    run(['credential', 'set', ...args, '--dir', instance.dir], { stdin });
  await store('secret-of-the-instance', 'shared');
  await store('secret-of-the-owner', 'api', '--for', instance.owner.email);
  await instance.agent.start();

  const [bob, admin] = [await fleet.account('Bob'), await fleet.account('Admin', { role: 'admin', scope: 'diagnose' })];
  expect((await instance.cli('people', 'add', bob.email, '--name', 'Bob', '--role', 'editor')).code).toBe(0);
  for (const { token } of [await fleet.token(instance.owner, { scope: 'manage write' }), bob]) {
    const client = await connectV1(instance.url, token);
    for (const tool of ['append', 'how_to_connect', 'whoami', 'people_list', 'activity_list', 'op_list'])
      await client.callTool(tool, tool === 'append' ? { text: 'seen' } : {});
  }
  const { ask } = await consoleClient(fleet, instance.owner);
  for (const request of ['overview', 'activity', 'operations', 'people', 'sources'] as const) {
    expect((await ask(instance.name, request, {})).code).toBeUndefined();
  }
  const diagnosed = await run([
    'fleet',
    'diagnose',
    instance.name,
    '--reason',
    'A look',
    '--gateway',
    fleet.replica().url,
    '--token',
    admin.token,
  ]);
  await instance.agent.stop();

  expect(diagnosed.code).toBe(0);
  for (const expected of ['"roster"', '"seen"', 'credential_missing', 'person.added']) expect(sent).toContain(expected);
  const lookup = JSON.stringify({ name: 'findAccount', params: { login: bob.email } });
  expect(sent).toContain(lookup);
  expect(sent.replaceAll(lookup, '')).not.toContain('@example.com');
  expect(sent).not.toContain('secret-of');
  expect(sent).not.toContain(enrolment.privateKey.d);
});
