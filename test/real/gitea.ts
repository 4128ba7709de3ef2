import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { outputOf, startProcess } from '../harness/process.ts';
import { freePort, tempFolder } from '../harness/scratch.ts';

/** Gitea refuses to run as root. */
const NOBODY = 65_534;

/** The one on PATH, else conda-forge's. */
function giteaProgram(): string {
  if (spawnSync('gitea', ['--version']).status === 0) return 'gitea';
  if (spawnSync('micromamba', ['--version']).status !== 0)
    throw new Error('These tests need Gitea on PATH, or micromamba to install it.');
  const folder = tempFolder();
  chmodSync(folder, 0o755);
  execFileSync('micromamba', [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    join(folder, 'env'),
    '--override-channels',
    '--channel',
    'conda-forge',
    'gitea',
  ]);
  return join(folder, 'env', 'bin', 'gitea');
}

/** A real Gitea on loopback. `user` makes an account and returns its token. */
export async function startGitea(): Promise<{ url: string; user: (name: string) => Promise<string> }> {
  const [program, home, port] = [giteaProgram(), tempFolder(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const config = join(home, 'app.ini');
  const sections = {
    server: `HTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true`,
    database: `DB_TYPE = sqlite3\nPATH = ${home}/gitea.db`,
    security: 'INSTALL_LOCK = true',
    'cron.update_checker': 'ENABLED = false',
  };
  writeFileSync(
    config,
    Object.entries(sections)
      .map(([name, lines]) => `[${name}]\n${lines}\n`)
      .join(''),
  );
  const identity = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (identity.uid) for (const path of [home, config]) chownSync(path, NOBODY, NOBODY);
  const options = { ...identity, cwd: home, env: { PATH: process.env.PATH, HOME: home, USER: 'nobody' } };
  const common = ['--config', config, '--work-path', home];

  startProcess(program, ['web', ...common], options);
  await vi.waitUntil(
    () =>
      fetch(`${url}/api/healthz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    { timeout: 60_000 },
  );
  return {
    url,
    async user(name) {
      const account = [
        '--username',
        name,
        '--email',
        `${name}@example.com`,
        '--random-password',
        '--must-change-password=false',
      ];
      await outputOf(program, ['admin', 'user', 'create', ...common, ...account], options);
      const token = await outputOf(
        program,
        ['admin', 'user', 'generate-access-token', ...common, '--username', name, '--scopes', 'all', '--raw'],
        options,
      );
      return token.trim().split('\n').at(-1) ?? '';
    },
  };
}
