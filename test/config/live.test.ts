import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { run, serve, tempFolder } from '../harness/postern.ts';
import { textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
});

const eventually = <Value>(look: () => Value) => expect.poll(look, { timeout: 30_000 });
const namesOf = async (client: TestClient) => (await client.listTools()).map(({ name }) => name);
const envOf = async (client: TestClient, tool = 'env') =>
  JSON.parse(textOf(await client.callTool(tool)) ?? '') as Record<string, string>;
const logOf = (instance: Instance) => () => instance.agent.process.stderr();
const store = (instance: Instance, stdin: string, ...args: string[]) =>
  run(['credential', 'set', ...args, '--dir', instance.dir, '--json'], { stdin });

describe('reloading', () => {
  const steady = toolsServer();
  const withSource = (name: string, rest = {}) =>
    JSON.stringify({
      mcpServers: { steady: steady.config, [name]: toolsServer({ prefix: undefined }).config },
      ...rest,
    });
  let instance: Instance;
  let client: TestClient;
  let file: string;
  beforeAll(async () => {
    instance = await fleet.addInstance({ mcpServers: { steady: steady.config } });
    client = await connectV1(instance.url, instance.owner.token);
    file = join(instance.dir, 'postern.json');
  });

  test('a save by rename takes effect, and a source that has not changed keeps its process', async () => {
    const pid = textOf(await client.callTool('pid'));
    writeFileSync(`${file}.new`, withSource('renamed'));
    renameSync(`${file}.new`, file);

    await eventually(() => namesOf(client)).toContain('renamed_echo');
    expect(textOf(await client.callTool('pid'))).toBe(pid);
  });

  test('a truncated or broken file keeps the last good config, and the log says where', async () => {
    writeFileSync(file, '');
    await eventually(logOf(instance)).toContain('is empty or gone');
    writeFileSync(file, '{\n"tools": {\n"echo": { "polcy": "deny" } } }');
    await eventually(logOf(instance)).toContain('line 3: tools.echo.polcy');

    expect(textOf(await client.callTool('echo', { text: 'still here' }))).toBe('still here');
  });

  test("an edit to a symlink's target takes effect, and changed limits ask for a restart", async () => {
    const target = join(tempFolder(), 'target.json');
    writeFileSync(target, withSource('linked'));
    rmSync(file);
    symlinkSync(target, file);
    await eventually(() => namesOf(client)).toContain('linked_echo');
    writeFileSync(target, withSource('edited', { limits: { children: 9 } }));

    await eventually(() => namesOf(client)).toContain('edited_echo');
    expect(await namesOf(client)).not.toContain('linked_echo');
    await eventually(logOf(instance)).toContain('Restart the agent to apply it');
  });

  test('a new policy takes effect, and a call that is running on a removed source ends as it would have', async () => {
    instance.configure({ mcpServers: { steady: steady.config }, tools: { append: { policy: 'deny' } } });
    await eventually(() => namesOf(client)).not.toContain('append');
    const running = client.callTool('slow_write', { ms: 2000, text: 'spared' });
    await eventually(() => steady.eventsOf('spared')).toEqual(['start']);
    instance.configure({ records: true });
    await eventually(() => namesOf(client)).not.toContain('slow_write');

    expect(textOf(await running)).toBe('spared');
  });

  test('a write to a changed source waits its turn behind one that began before the change', async () => {
    const serial = toolsServer({ writes: 'serial' });
    instance.configure({ mcpServers: { serial: serial.config } });
    await eventually(() => namesOf(client)).toContain('slow_write');
    const before = client.callTool('slow_write', { ms: 600_000, text: 'turn' });
    await eventually(() => serial.eventsOf('turn')).toEqual(['start']);
    instance.configure({ mcpServers: { serial: { ...serial.config, prefix: 'new_' } } });
    await eventually(() => namesOf(client)).toContain('new_append');

    const after = client.callTool('new_append', { text: 'turn' });
    await eventually(() => JSON.stringify(instance.journal({ type: 'call.started' }))).toContain('new_append');
    await client.callTool('new_pid');
    serial.finish('turn');
    await Promise.all([before, after]);

    expect(serial.eventsOf('turn')).toEqual(['start', 'end', 'append']);
  });

  test("a server's own list of disabled tools holds against any policy", async () => {
    const listed = toolsServer({ prefix: 'l_', disabledTools: ['append'] });
    instance.configure({ mcpServers: { listed: listed.config }, tools: { l_append: { policy: 'allow' } } });
    await eventually(() => namesOf(client)).toContain('l_echo');
    await client.callTool('l_append', { text: 'no' }).catch(() => {});

    expect(await namesOf(client)).not.toContain('l_append');
    expect(listed.effects()).toEqual([]);
  });
});

test('postern dev keeps its command across a reload, and expands nothing in it', async () => {
  const folder = tempFolder();
  const [file, log] = [join(folder, 'postern.json'), join(folder, '${UNSET}')];
  writeFileSync(file, '{}');
  const { command, args } = toolsServer().config;
  const dev = ['dev', '--port', '0', '--config', file, '--', command, ...args.with(1, log)];
  const { ready } = await serve<{ url: string; token: string }>(dev);
  const client = await connectV1(ready.url, ready.token);
  writeFileSync(file, '{ "records": true }');
  await eventually(() => namesOf(client)).toContain('record_get');
  await client.callTool('append', { text: 'kept' });

  expect(readFileSync(log, 'utf8')).toContain('kept');
});

describe('credentials', () => {
  let instance: Instance;
  let owner: TestClient;
  beforeAll(async () => {
    const common = toolsServer({ prefix: 'common_', env: { KEY: '${input:key}' } }).config;
    instance = await fleet.addInstance({ mcpServers: { common } });
    owner = await connectV1(instance.url, instance.owner.token);
  });

  test('a source waits for its input, starts once that is stored, and stops once it is removed', async () => {
    expect(logOf(instance)()).toContain('postern credential set key');
    expect(await namesOf(owner)).not.toContain('record_get');

    await store(instance, ' s3cret ${person.id}\n\n', 'key');
    await eventually(() => namesOf(owner)).toContain('common_env');
    expect((await envOf(owner, 'common_env')).KEY).toBe(' s3cret ${person.id}\n');

    await instance.cli('credential', 'remove', 'key');
    await eventually(() => namesOf(owner)).not.toContain('common_env');
    expect(instance.journal({ type: 'credential.set' }).map(({ data }) => data)).toEqual([{ name: 'key' }]);
    expect(JSON.stringify(instance.journal()) + logOf(instance)()).not.toContain('s3cret');
  });

  test.each([
    ['\n', ['key'], 'The secret is empty'],
    ['a\0b', ['key'], 'NUL byte'],
    ['x'.repeat(70_000), ['key'], 'over 64 KiB'],
    ['a', ['key', '--for', 'nobody@example.com'], "not one of this instance's people"],
  ])('bad input %# is refused', async (stdin, args, cause) => {
    const { code, stderr } = await store(instance, stdin, ...args);

    expect(code).toBe(1);
    expect(stderr).toContain(cause);
  });

  test("a removed person's credentials are erased from the folder", async () => {
    const { email } = await instance.person('Leaver', 'editor');
    await store(instance, 'leavers-secret', 'wiki', '--for', email);
    expect((await instance.cli('credential', 'list')).json).toMatchObject([{ name: 'wiki', for: email }]);

    await instance.cli('people', 'remove', email);
    await instance.agent.stop();

    expect((await instance.cli('credential', 'list')).json).toEqual([]);
    const stores = readdirSync(instance.dir).filter((name) => name.startsWith('instance.db'));
    expect(stores.map((name) => readFileSync(join(instance.dir, name), 'latin1')).join()).not.toContain(
      'leavers-secret',
    );
  });
});
