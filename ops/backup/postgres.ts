import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Failure } from '../../contracts/failure.ts';
import { withoutCredentials } from '../../gateway/store/postgres.ts';

/** One snapshot, which holds no replica up. */
export function dumpDatabase(url: string, file: string): Promise<void> {
  const remedy = 'Check --database, and that pg_dump is at least as new as the server.';
  return runTool('pg_dump', url, ['--format=custom', `--file=${file}`], remedy);
}

/** All or nothing. It drops nothing, so it fails on a database that holds a gateway. */
export function loadDatabase(url: string, file: string): Promise<void> {
  const remedy = 'Nothing was changed. Create an empty database, and name that one with --database.';
  return runTool('pg_restore', url, ['--single-transaction', '--no-owner', '--no-privileges', file], remedy);
}

async function runTool(tool: string, url: string, args: string[], remedy: string): Promise<void> {
  const place = withoutCredentials(url, '--database');
  // Other users can read a process's arguments, and not its environment.
  const target = new URL(url);
  const password = target.searchParams.get('password') ?? decodeURIComponent(target.password);
  target.password = '';
  target.search = target.search
    .slice(1)
    .split('&')
    .filter((pair) => !pair.startsWith('password='))
    .join('&');
  const env = password ? { ...process.env, PGPASSWORD: password } : process.env;
  try {
    await promisify(execFile)(tool, ['--no-password', `--dbname=${target.href}`, ...args], { env });
  } catch (error) {
    const { code, stderr = '' } = error as { code?: unknown; stderr?: string };
    if (code !== 'ENOENT') throw new Failure(`${tool} failed on ${place}: ${stderr.split('\n')[0]}\n${remedy}`);
    throw new Failure(`${tool} is not on PATH. Install PostgreSQL's client programs (postgresql-client on Debian).`);
  }
}
