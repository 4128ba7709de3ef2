import { join } from 'node:path';
import { startContainer } from './container.ts';
import { startProcess } from './process.ts';
import { freePort, tempFolder } from './scratch.ts';
import { programFolder } from './server-programs.ts';

const READY = /Ready to accept connections/;
const KEEP_NOTHING = ['--save', '', '--appendonly', 'no'];

export interface RedisServer {
  readonly url: string;
  /** Ends the server as a crash would. */
  kill(this: void): Promise<void>;
  /** Kills the server if it runs, and starts an empty one on the same port. */
  restart(this: void): Promise<void>;
  stop(this: void): Promise<void>;
}

/** Starts a real Redis on loopback. Outside vitest, call `provideServers('redis')` first. */
export async function startRedis(): Promise<RedisServer> {
  const port = await freePort();
  let end = await launch(port);
  const kill = () => end();
  const restart = async () => {
    await kill();
    end = await launch(port);
  };
  return { url: `redis://127.0.0.1:${port}`, kill, restart, stop: kill };
}

async function launch(port: number): Promise<() => Promise<void>> {
  const folder = programFolder('redis');
  if (folder === undefined) {
    const ports = { container: 6379, host: port };
    return startContainer({ image: 'redis:7-alpine', command: ['redis-server', ...KEEP_NOTHING], ports, ready: READY });
  }
  const args = ['--bind', '127.0.0.1', '--port', String(port), ...KEEP_NOTHING];
  const server = startProcess(join(folder, 'redis-server'), args, { cwd: tempFolder() });
  await server.printed('stdout', READY);
  return async () => {
    await server.kill('SIGKILL');
  };
}
