import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import type { Entry } from '../../contracts/entry.ts';
import { clients, connectV1 } from '../harness/clients.ts';
import { BUILT_BINARY, run, serve, type Server } from '../harness/postern.ts';
import { outputOf, startProcess } from '../harness/process.ts';
import { freePort, tempFolder } from '../harness/scratch.ts';
import { filesystemServer } from '../harness/wrapped-servers.ts';

const INSPECTOR = fileURLToPath(new URL('../../node_modules/.bin/mcp-inspector', import.meta.url));

const dir = tempFolder();
const files = filesystemServer();
const devArgs = ['dev', '--port', '0', '--dir', dir, '--', files.config.command, ...files.config.args];
let dev: Server<{ url: string; token: string }>;

beforeAll(async () => {
  dev = await serve(devArgs);
});

test.each(clients)('$name lists the tools and writes a file', async ({ name, connect }) => {
  const client = await connect(dev.ready.url, dev.ready.token);
  const path = join(files.folder, `${name}.txt`);

  expect((await client.listTools()).map((tool) => tool.name)).toEqual(expect.arrayContaining(['write_file', 'whoami']));
  expect(await client.callTool('write_file', { path, content: name })).not.toMatchObject({ isError: true });
  expect(readFileSync(path, 'utf8')).toBe(name);
});

test('the Inspector CLI lists the tools and writes a file', async () => {
  const { url, token } = dev.ready;
  const target = ['--cli', url, '--transport', 'http', '--header', `Authorization: Bearer ${token}`];
  const env = { PATH: process.env.PATH, HOME: tempFolder() };
  const inspect = (...args: string[]) => outputOf(process.execPath, [INSPECTOR, ...target, ...args], { env });
  const path = join(files.folder, 'inspector.txt');

  const [listed] = await Promise.all([
    inspect('--method', 'tools/list'),
    inspect('--method', 'tools/call', '--tool-name', 'write_file', '--tool-arg', `path=${path}`, 'content=Hello'),
  ]);

  expect(JSON.parse(listed)).toHaveProperty(
    'tools',
    expect.arrayContaining([expect.objectContaining({ name: 'write_file' })]),
  );
  expect(readFileSync(path, 'utf8')).toBe('Hello');
});

test('journal list shows who wrote which file, and with which client', async () => {
  const client = await connectV1(dev.ready.url, dev.ready.token);
  const { id, name } = (await client.callTool('whoami')).structuredContent as { id: string; name: string };
  await client.callTool('write_file', { path: join(files.folder, 'plan.txt'), content: 'Private words' });

  const { json, stdout } = await run(['journal', 'list', '--dir', dir, '--json']);

  const author = { actor: { id, name, role: 'manager' }, via: { kind: 'remote', client: 'postern-tests' } };
  const [started, finished] = json.slice(-2) as Entry[];
  expect(started).toMatchObject({ ...author, type: 'call.started', data: { tool: 'write_file' } });
  expect(started?.data.summary).toContain('plan.txt');
  expect(finished).toMatchObject({
    ...author,
    type: 'call.finished',
    operationId: started?.operationId,
    data: { tool: 'write_file', status: 'succeeded' },
  });
  expect(stdout).not.toContain('Private words');
});

test('a start or a join that fails does not hide its data from other commands', async () => {
  const postern = (...args: string[]) => run([...args, '--dir', dir]);
  const backUp = () => postern('backup', '--out', join(tempFolder(), 'backup.tgz'));

  expect((await postern('gateway', 'start', '--port', new URL(dev.ready.url).port)).stderr).toContain('is in use');
  expect(await postern('gateway', 'start', '--port', '0', '--redis', 'localhost')).toMatchObject({ code: 1 });
  expect(await postern('agent', 'join', `http://127.0.0.1:${await freePort()}/join/x`)).toMatchObject({ code: 1 });

  expect((await postern('journal', 'list')).stdout).toContain('instance.joined');
  expect((await backUp()).stdout).toContain(`Backed up ${join(dir, 'dev')} `);

  await postern('gateway', 'init', '--public-url', 'https://gateway.example.com', '--owner', 'ada@example.com');
  expect((await backUp()).stdout).toContain('"postern dev" is not in it');
});

test('a second run is refused while the first serves, and afterwards keeps its token', async () => {
  const { token } = dev.ready;
  const second = await run(devArgs);
  expect(second.code).toBe(1);
  expect(second.stderr).toContain('already running');

  expect(await dev.kill()).toEqual({ code: 0, signal: null });
  dev = await serve(devArgs);

  expect(dev.ready.token).toBe(token);
  const client = await connectV1(dev.ready.url, token);
  expect((await client.callTool('whoami')).structuredContent).toMatchObject({ instance: 'dev' });
});

test('a command needs no -- before it, and one that fails is reported in place of "ready"', async () => {
  const failing = [process.execPath, '-e', 'console.error("No such folder"); process.exit(1)'];
  const args = [BUILT_BINARY, 'dev', '--port', '0', '--dir', tempFolder(), ...failing];
  const started = startProcess(process.execPath, args, { cwd: dirname(BUILT_BINARY) });

  await started.printed('stdout', /"dev" is not working:.*No such folder/s);

  expect(started.stdout()).not.toContain('is ready');
  expect(started.stdout()).toContain('node postern.js journal list');
});
