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

/** With this, the server speaks only TLS and asks for the password. */
interface Guard {
  password: string;
  certFile: string;
  keyFile: string;
}

/** Starts a real Redis on loopback. Outside vitest, call `provideServers('redis')` first. */
export async function startRedis(guard?: Guard): Promise<RedisServer> {
  const port = await freePort();
  let end = await launch(port, guard);
  const kill = () => end();
  const restart = async () => {
    await kill();
    end = await launch(port, guard);
  };
  return {
    url: `${guard ? `rediss://:${encodeURIComponent(guard.password)}@` : 'redis://'}127.0.0.1:${port}`,
    kill,
    restart,
    stop: kill,
  };
}

async function launch(port: number, guard?: Guard): Promise<() => Promise<void>> {
  const folder = programFolder('redis');
  if (folder === undefined) {
    const ports = { container: 6379, host: port };
    const files = guard ? [guard.certFile, guard.keyFile] : [];
    const command = ['redis-server', ...listenOn(ports.container, guard), ...KEEP_NOTHING];
    return startContainer({ image: 'redis:7-alpine', command, files, ports, ready: READY });
  }
  const args = ['--bind', '127.0.0.1', ...listenOn(port, guard), ...KEEP_NOTHING];
  const server = startProcess(join(folder, 'redis-server'), args, { cwd: tempFolder() });
  await server.printed('stdout', READY);
  return async () => {
    await server.kill('SIGKILL');
  };
}

function listenOn(port: number, guard?: Guard): string[] {
  if (!guard) return ['--port', String(port)];
  const certificate = ['--tls-cert-file', guard.certFile, '--tls-key-file', guard.keyFile, '--tls-auth-clients', 'no'];
  return ['--port', '0', '--tls-port', String(port), ...certificate, '--requirepass', guard.password];
}
