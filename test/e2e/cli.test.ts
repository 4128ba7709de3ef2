import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { expect, test } from 'vitest';
import { buildProgram } from '../../ops/cli/program.ts';
import { connectV2In2026 } from '../harness/clients.ts';
import { run, serve } from '../harness/postern.ts';
import { RawClient } from '../harness/rpc.ts';
import { freePort, tempFolder } from '../harness/scratch.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

/** Runs a command that must succeed, and returns the one value that it prints. */
async function valueOf<Value>(dir: string, ...args: string[]): Promise<Value> {
  const outcome = await run([...args, '--dir', dir, '--json']);
  expect(outcome).toMatchObject({ code: 0, stderr: '' });
  expect(outcome.json).toHaveLength(1);
  return outcome.json[0] as Value;
}

/** The help of a command and of every command below it, by their words. */
function helpBelow(command: CommandUnknownOpts, words = command.name()): { command: string; help: string }[] {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return [{ command: words, help }, ...command.commands.flatMap((each) => helpBelow(each, `${words} ${each.name()}`))];
}

test('the documented commands lead from empty folders to a journalled write', async () => {
  const [gatewayDir, agentDir] = [tempFolder(), tempFolder()];
  const tools = toolsServer();
  const config = join(tempFolder(), 'postern.json');
  writeFileSync(config, JSON.stringify({ mcpServers: { tools: tools.config } }));
  const manage = <Value>(...args: string[]) => valueOf<Value>(gatewayDir, 'gateway', ...args);
  const email = 'ada@example.com';

  const gateway = await serve(['gateway', 'start', '--port', '0', '--dir', gatewayDir]);
  await manage('director', 'add', email, '--name', 'Ada');
  const { joinUrl } = await manage<{ joinUrl: string }>('instance', 'add', 'notes', '--director', email);
  expect(await valueOf(agentDir, 'agent', 'join', joinUrl)).toMatchObject({ instance: 'notes' });
  const agent = await serve(['agent', 'start', '--config', config, '--dir', agentDir]);
  const { url, token } = await manage<{ url: string; token: string }>(
    'token',
    'create',
    '--director',
    email,
    '--instance',
    'notes',
  );
  await (await connectV2In2026(url, token)).callTool('append', { text: 'first' });

  expect([url, agent.ready.url]).toEqual([`${gateway.ready.url}/mcp/notes`, url]);
  expect(tools.eventsOf('first')).toEqual(['append']);
  expect(await valueOf(agentDir, 'journal', 'list', '--type', 'call.finished')).toMatchObject({
    actor: { name: 'Ada', role: 'manager' },
    data: { tool: 'append', status: 'succeeded' },
  });
  for (const server of [agent, gateway]) {
    expect(await server.kill()).toEqual({ code: 0, signal: null });
    expect(JSON.parse(server.stdout())).toEqual(server.ready);
    expect(server.stderr()).not.toContain(token);
  }
});

test('every command has help with an example of itself', async () => {
  const commands = helpBelow(buildProgram());

  expect(commands.map(({ command }) => command)).toContain('postern gateway token revoke');
  expect(await run(['gateway', 'token', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('revoke') as string,
  });
  for (const { command, help } of commands) {
    expect(help).toMatch(new RegExp(`^Examples?:\\n.*${command}`, 'm'));
  }
});

test.each([
  ['fly', 'fly'],
  ['gateway', 'Usage'],
  ['gateway start --prot 1', '--port'],
  ['gateway start --port 70000', '65535'],
  ['agent join', 'url'],
  ['people add ada@example.com --name Ada --role king', 'viewer'],
])('"postern %s" is bad usage, and mentions %s', async (line, mention) => {
  const { code, stdout, stderr } = await run(line.split(' '));

  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain(mention);
});

test('POSTERN_<OPTION> stands in for an option, and the command line wins', async () => {
  const port = await freePort();
  const env = { POSTERN_DIR: tempFolder(), POSTERN_PORT: String(port), POSTERN_RATE_LIMIT: '1000' };

  const { ready } = await serve<{ url: string; token: string }>(['dev', '--rate-limit', '1'], { env });
  const client = new RawClient(ready.url, ready.token);
  const replies = await Promise.all(Array.from({ length: 30 }, () => client.request('ping')));
  const verified = await run(['journal', 'verify'], { env: { ...env, POSTERN_JSON: '1' } });

  expect(new URL(ready.url).port).toBe(String(port));
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200, 429]));
  expect(verified.json).toMatchObject([{ ok: true }]);
});

test('a bad value in POSTERN_<OPTION> is bad usage, and names the variable', async () => {
  const { code, stderr } = await run(['gateway', 'start'], { env: { POSTERN_PORT: 'eighty' } });

  expect(code).toBe(2);
  expect(stderr).toContain('POSTERN_PORT');
});

test("--version gives package.json's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };

  expect(await run(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
});

test('a wrong path is answered with the right ones', async () => {
  const { url } = (await serve(['gateway', 'start', '--port', '0'])).ready;

  for (const path of ['/', '/sse']) {
    const response = await fetch(url + path, { method: 'POST' });
    expect([response.status, await response.text()]).toEqual([404, expect.stringContaining(`${url}/mcp/INSTANCE`)]);
  }
  expect(await fetch(`${url}/console`)).toMatchObject({ status: 200, url: `${url}/` });
});

test('an invitation that would reach no source says so', async () => {
  const env = { POSTERN_DIR: tempFolder() };
  await serve(['dev', '--port', '0'], { env });
  const invite = async (...flags: string[]) =>
    (await run(['people', 'invite', '--name', 'Bo', '--role', 'viewer', ...flags], { env })).stdout;

  expect(await invite()).toContain('only the sources named with --sources');
  expect(await invite('--sources', 'record')).toContain('no source "record" at present. The agent has: records.');
  expect(await invite('--sources', 'records')).not.toMatch(/no source|only the sources/);
});
