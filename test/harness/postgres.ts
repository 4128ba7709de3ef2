import { chownSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { startContainer } from './container.ts';
import { outputOf, startProcess } from './process.ts';
import { freePort, tempFolder } from './scratch.ts';
import { programFolder } from './server-programs.ts';

const READY = /database system is ready to accept connections/;
/** PostgreSQL refuses to run as root. */
const NOBODY = { uid: 65_534, gid: 65_534 };

export interface PostgresServer {
  /** The server's own `postgres` database. */
  readonly url: string;
  /** The URL of a new empty database. */
  createDatabase(this: void): Promise<string>;
  /** Ends the server without a checkpoint, as a crash would. */
  stop(this: void): Promise<void>;
  /** Stops the server if it runs, and has it recover its data on the same port. A container's data would be gone. */
  restart(this: void): Promise<void>;
}

/** Starts a real PostgreSQL on loopback. Outside vitest, call `provideServers('postgres')` first. */
export async function startPostgres(): Promise<PostgresServer> {
  const port = await freePort();
  const folder = programFolder('postgres');
  const launch = folder === undefined ? () => launchContainer(port) : await initialize(folder, port);
  let end = await launch();
  const stop = () => end();
  const restart = async () => {
    await stop();
    end = await launch();
  };
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  let databases = 0;

  async function createDatabase(): Promise<string> {
    const name = `test_${++databases}`;
    const client = new pg.Client(urlOf('postgres'));
    await client.connect();
    await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
    return urlOf(name);
  }

  return { url: urlOf('postgres'), createDatabase, stop, restart };
}

/** Makes a data folder, and returns the function that starts a server on it. */
async function initialize(folder: string, port: number): Promise<() => Promise<() => Promise<void>>> {
  const data = tempFolder();
  const user = process.getuid?.() === 0 ? NOBODY : undefined;
  if (user) chownSync(data, user.uid, user.gid);
  const options = { ...user, cwd: data, env: { ...process.env, LC_ALL: 'C' } };

  const setUp = ['--pgdata', data, '--username=postgres', '--auth=trust', '--encoding=UTF8', '--no-sync'];
  await outputOf(join(folder, 'initdb'), setUp, options);
  // No Unix socket and no fsync. SIGQUIT is the quickest stop that still ends the backends and frees shared memory.
  const args = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'];
  return async () => {
    const server = startProcess(join(folder, 'postgres'), args, { ...options, cleanUpSignal: 'SIGQUIT' });
    await server.printed('stderr', READY);
    return async () => {
      await server.kill('SIGQUIT');
    };
  };
}

function launchContainer(port: number): Promise<() => Promise<void>> {
  return startContainer({
    image: 'postgres:17-alpine',
    command: ['postgres', '-F'],
    env: { POSTGRES_HOST_AUTH_METHOD: 'trust' },
    ports: { container: 5432, host: port },
    ready: READY,
    // The image starts the server once to set it up, and again to serve.
    readyTimes: 2,
  });
}
