import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import plist from 'plist';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchd } from '../../ops/service/launchd.ts';
import { Machine } from '../harness/machine.ts';
import { freePort, run } from '../harness/postern.ts';
import { outputOf } from '../harness/process.ts';

/** Holds everything that a unit file or a shell would read as something else. */
const AWKWARD = String.raw`a "b" 100%h $HOME \n 'c'`;

async function gatewayMachine(env: Record<string, string> = {}) {
  const machine = new Machine(env);
  const dir = join(machine.home, AWKWARD);
  const postern = (...args: string[]) => run(args, { env: { ...machine.env, POSTERN_DIR: dir }, cwd: machine.home });
  const port = String(await freePort());
  const origin = `http://127.0.0.1:${port}`;
  const init = await postern('gateway', 'init', '--public-url', origin, '--owner', 'ada@example.com', '--json');
  return { machine, dir, postern, port, ...(init.json[0] as { joinUrl: string }) };
}

test('a gateway and an agent run from their units, whatever the folder is called', async () => {
  const { machine, postern, port, joinUrl } = await gatewayMachine();

  await postern('service', 'install', '--port', port);
  expect(machine.calls).toEqual([
    'systemctl --user daemon-reload',
    'systemctl --user enable postern-gateway.service',
    'systemctl --user restart postern-gateway.service',
    `loginctl enable-linger ${userInfo().username}`,
  ]);
  await machine.startUnit('postern-gateway').printed('stdout', /listens on/);

  writeFileSync(join(machine.home, 'tools.json'), '{}');
  await postern('service', 'install', '--join', joinUrl, '--config', 'tools.json');
  const unit = readFileSync(machine.unitFile('postern-agent'), 'utf8');
  expect(unit).toContain(`"--config" "${machine.home}/tools.json"`);
  expect(unit).toContain(`PATH=${machine.home}/bin:`);
  expect(unit).not.toContain('/join/');
  await machine.startUnit('postern-agent').printed('stdout', /Serving at/);

  expect((await postern('service', 'uninstall')).stderr).toContain('holds both');
  await postern('service', 'uninstall', 'agent');
  expect(machine.calls.at(-1)).toBe('systemctl --user disable --now postern-agent.service');
  expect(existsSync(machine.unitFile('postern-agent'))).toBe(false);
  expect(await postern('service', 'uninstall', 'agent')).toMatchObject({ code: 0 });
});

test('secrets go to a private file that keeps what its owner added', async () => {
  const { machine, dir, postern } = await gatewayMachine({ https_proxy: 'http://ada:hunter2@127.0.0.1:1' });
  const database = "postgres://ada:it's#secret@127.0.0.1:1/postern";
  const envFile = join(dir, 'gateway.env');

  await postern('service', 'install', '--database', 'postgres://127.0.0.1:1/earlier', '--redis-prefix', 'blue');
  appendFileSync(envFile, 'MINE=kept');
  await postern('service', 'install', '--database', database);

  expect(readFileSync(machine.unitFile('postern-gateway'), 'utf8')).not.toMatch(/hunter2|secret/);
  expect(statSync(envFile).mode & 0o777).toBe(0o600);
  const env = await outputOf(process.execPath, [`--env-file=${envFile}`, '-p', 'JSON.stringify(process.env)'], {
    env: {},
  });
  expect(JSON.parse(env)).toMatchObject({
    POSTERN_DATABASE: database,
    POSTERN_REDIS_PREFIX: 'blue',
    MINE: 'kept',
    https_proxy: machine.env.https_proxy,
  });
});

test('--print changes nothing, mistakes are named, and another folder cannot take the unit', async () => {
  const { machine, postern } = await gatewayMachine();

  expect((await postern('service', 'install', '--print')).stdout).toContain('Restart=always');
  expect((await postern('service', 'install', '--config', 'x.json')).stderr).toContain('is for the agent');
  expect((await postern('service', 'install', 'agent', '--redis-prefix', 'a')).stderr).toContain('--redis-prefix is');
  expect((await postern('service', 'install', 'agent')).stderr).toContain('has not joined');
  expect((await postern('service', 'install', '--dir', 'empty')).stderr).toContain('holds neither');
  expect(machine.calls).toEqual([]);

  machine.provide('loginctl', 'echo Access denied >&2; exit 1');
  expect((await postern('service', 'install')).stdout).toContain('It will stop when you log out');
  expect((await postern('service', 'uninstall', 'gateway', '--dir', 'other')).stderr).toContain('does not serve');
  machine.provide('systemctl', 'echo No bus >&2; exit 1');
  expect(await postern('service', 'install')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No bus.*"postern gateway start"/s),
  });
});

test('launchd gets each word as it is, and reloads a job that it already has', async () => {
  const machine = new Machine();
  vi.stubEnv('PATH', machine.env.PATH).stubEnv('HOME', machine.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const manager = launchd('postern-agent', 'user');
  const command = ['/bin/node', `<&>${AWKWARD}`];
  const domain = `gui/${userInfo().uid}`;

  const text = manager.render({ description: '', command, env: { PATH: '/bin' }, logFile: '/log' });
  await manager.enable();

  expect(plist.parse(text)).toMatchObject({ ProgramArguments: command, KeepAlive: true });
  expect(machine.calls.slice(1)).toEqual([
    `launchctl bootout ${domain} ${machine.home}/Library/LaunchAgents/postern-agent.plist`,
    `launchctl bootstrap ${domain} ${manager.file}`,
  ]);
});
