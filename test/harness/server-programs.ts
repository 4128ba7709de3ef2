import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { outputOf } from './process.ts';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

const servers = {
  redis: { programs: ['redis-server'], debian: 'redis-server', homebrew: 'redis' },
  postgres: { programs: ['postgres', 'initdb'], debian: 'postgresql', homebrew: 'postgresql' },
  caddy: { programs: ['caddy'], debian: 'caddy', homebrew: 'caddy' },
  nginx: { programs: ['nginx'], debian: 'nginx', homebrew: 'nginx' },
  chromium: { programs: ['chromium'], debian: 'chromium', homebrew: 'google-chrome' },
};
type Server = keyof typeof servers;

/** The first folder with all of a server's programs, so that their versions match. Debian keeps PostgreSQL off PATH. */
export function programFolder(server: Server): string | undefined {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.toSorted((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
  ].find((folder) => servers[server].programs.every((program) => existsSync(join(folder, program))));
}

/**
 * Makes sure that each server can be started: from `programFolder`, else in a container, else by installing it. Call it
 * before anything runs in parallel, since two installs cannot overlap.
 */
export async function provideServers(...needed: Server[]): Promise<void> {
  const missing = needed.filter((server) => programFolder(server) === undefined).map((server) => servers[server]);
  if (missing.length === 0 || (await dockerAnswers())) return;
  await install(missing, 'real servers, on PATH or through Docker');
}

/** Makes sure that each server's programs are on this machine, for tests that a container would not do for. */
export async function providePrograms(...needed: Server[]): Promise<void> {
  const missing = needed.filter((server) => programFolder(server) === undefined).map((server) => servers[server]);
  if (missing.length > 0) await install(missing, 'real servers on PATH');
}

/** Makes sure that there is a Chromium on PATH, or Google Chrome on macOS. */
export async function provideBrowser(): Promise<void> {
  if (programFolder('chromium') !== undefined || existsSync('/Applications/Google Chrome.app')) return;
  await install([servers.chromium], 'a real browser');
}

async function install(missing: { debian: string; homebrew: string }[], need: string): Promise<void> {
  const packages = missing.map(({ debian }) => debian);
  if (process.getuid?.() === 0 && existsSync('/etc/debian_version')) {
    console.warn(`The tests need ${need}. Installing with apt-get: ${packages.join(', ')}.`);
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    await outputOf('apt-get', ['update'], { env });
    await outputOf('apt-get', ['install', '--yes', '--no-install-recommends', ...packages], { env });
    return;
  }
  const line =
    process.platform === 'darwin'
      ? `brew install ${missing.map(({ homebrew }) => homebrew).join(' ')}`
      : `sudo apt-get install ${packages.join(' ')}`;
  throw new Error(`The tests need ${need}. Run: ${line}`);
}

async function dockerAnswers(): Promise<boolean> {
  const { getContainerRuntimeClient } = await import('testcontainers');
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}
