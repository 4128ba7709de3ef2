import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { CONSOLE_PATHS } from '../../contracts/console-api.ts';
import { VERSION } from '../../contracts/version.ts';
import { connectV1 } from '../harness/clients.ts';
import { run, serve, tempFolder } from '../harness/postern.ts';
import { outputOf } from '../harness/process.ts';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const FILESYSTEM_SERVER = join(CHECKOUT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');

async function tarball(): Promise<string> {
  const folder = tempFolder();
  await outputOf('npm', ['pack', '--pack-destination', folder], { cwd: CHECKOUT });
  return join(folder, `postern-${VERSION}.tgz`);
}

/** A repository of the files as they are now, so that the check covers changes that are not committed yet. */
async function gitUrl(): Promise<string> {
  const cwd = tempFolder();
  const files = await outputOf('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
  });
  for (const file of files.split('\0')) {
    if (file && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(cwd, file));
  }
  const settings = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgSign=false'].flatMap((s) => ['-c', s]);
  await outputOf('git', ['init'], { cwd });
  await outputOf('git', ['add', '.'], { cwd });
  await outputOf('git', [...settings, 'commit', '--message', 'Snapshot'], { cwd });
  return `git+${pathToFileURL(cwd).href}`;
}

test.each([
  { origin: 'npm pack', source: tarball },
  { origin: 'a git URL', source: gitUrl },
])('installed from $origin, postern dev serves a write and the console', async ({ source }) => {
  const [project, notes] = [tempFolder(), tempFolder()];
  const manifest = { private: true, allowScripts: { 'better-sqlite3': true } };
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
  // Where SQLite has to be compiled, optimising it would take minutes.
  const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0' };
  await outputOf('npm', ['install', '--allow-git=root', '--no-audit', await source()], { cwd: project, env });
  const installed = { executable: join(project, 'node_modules/.bin/postern'), cwd: project };

  expect(await run(['--version'], installed)).toEqual({ code: 0, stdout: `${VERSION}\n`, stderr: '' });

  const dev = ['dev', '--port', '0', '--dir', tempFolder(), '--', process.execPath, FILESYSTEM_SERVER, notes];
  const { ready } = await serve<{ url: string; token: string; consoleUrl: string }>(dev, installed);
  const client = await connectV1(ready.url, ready.token);
  const result = await client.callTool('write_file', { path: join(notes, 'hello.txt'), content: 'Hello' });

  expect(result).not.toMatchObject({ isError: true });
  expect(readFileSync(join(notes, 'hello.txt'), 'utf8')).toBe('Hello');

  const asset = (name: string) => fetch(new URL(`${CONSOLE_PATHS.assets}/${name}`, ready.consoleUrl));
  for (const name of ['app.css', 'icon.svg']) expect((await asset(name)).status).toBe(200);
  const preactLicence = readFileSync(join(CHECKOUT, 'node_modules/preact/LICENSE'), 'utf8');
  expect(await (await asset('app.js')).text()).toContain(preactLicence);
});
