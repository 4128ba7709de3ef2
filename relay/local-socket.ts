/* The way from the CLI and `postern stdio` to the running agent: the channel's packets over a Unix socket. */
import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { Failure } from '../contracts/failure.ts';
import { PACKET_UNITS } from '../contracts/frames.ts';
import type { Limits } from '../contracts/limits.ts';
import type { Answerer, Send } from './callee.ts';
import { type CallOptions, type Delivery, type Route, TICK_MS } from './caller.ts';
import { bufferUnits, Endpoint } from './endpoint.ts';
import { readLines } from './lines.ts';
import { toPackets } from './packets.ts';
import { outboxInto } from './stream-writer.ts';

/** macOS allows a socket's path 103 bytes, Linux 107. */
const MAX_SOCKET_PATH_BYTES = 100;
const OWNER_ONLY = 0o700;

/** The socket of the agent that serves `dir`, inside a folder that only this OS user can enter. */
export function socketPath(dir: string): string {
  const real = realpathSync(dir);
  const fits = Buffer.byteLength(join(real, 'run', 'agent.sock')) <= MAX_SOCKET_PATH_BYTES;
  // Not the temp folder of the environment: a service and a shell must arrive at the same path.
  const folder = fits ? join(real, 'run') : `/tmp/postern-${hash('sha256', real).slice(0, 24)}`;
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY });
  const stat = lstatSync(folder);
  if (!stat.isDirectory() || stat.uid !== process.getuid?.()) {
    throw new Failure(`${folder} belongs to another user. Run this command as the user who runs the agent.`);
  }
  chmodSync(folder, OWNER_ONLY);
  return join(folder, 'agent.sock');
}

function attach(socket: Socket, limits: Limits, receive: (packet: string) => void): Send {
  const outbox = outboxInto(socket, 4 * bufferUnits(limits), (packets) => `${packets.join('\n')}\n`);
  readLines(socket, { maxBytes: 3 * PACKET_UNITS, onLine: receive, onOverlong: () => socket.destroy() });
  socket.on('error', () => socket.destroy());
  return (_, json, onTaken) => outbox.push(toPackets('local', json), onTaken);
}

interface LocalOptions {
  path: string;
  limits: Limits;
  log: Logger;
}

/** Listens on the socket. The caller holds the writer lock, so whatever is at `path` was left by a dead agent. */
export async function serveLocalSocket(options: LocalOptions & { answer: Answerer }): Promise<{ close(): void }> {
  const { path, answer, limits, log } = options;
  const endpoints = new Map<Socket, Endpoint>();
  const server = createServer((socket) => {
    const send = attach(socket, limits, (packet) => endpoint.receive(packet));
    const endpoint = new Endpoint({ route: () => undefined, send, answer, limits, log });
    endpoints.set(socket, endpoint);
    socket.once('close', () => endpoints.delete(socket));
  });
  rmSync(path, { force: true });
  await once(server.listen(path), 'listening');
  chmodSync(path, 0o600);
  const timer = setInterval(() => endpoints.forEach((endpoint) => endpoint.tick()), 10 * TICK_MS);
  return {
    close() {
      clearInterval(timer);
      server.close();
      for (const socket of endpoints.keys()) socket.destroySoon();
    },
  };
}

/** Calls the agent over its socket, and connects again when the agent has restarted. */
export class LocalClient {
  readonly #options: LocalOptions;
  readonly #endpoint: Endpoint;
  readonly #timer = setInterval(() => this.#endpoint.tick(), TICK_MS);
  #socket: Socket | undefined;
  #route: Route | undefined;

  constructor(options: LocalOptions) {
    this.#options = options;
    const route = (): Route | undefined => {
      this.#socket ??= this.#connect();
      return this.#route;
    };
    this.#endpoint = new Endpoint({ ...options, route, send: () => false, answer: () => Promise.resolve(null) });
  }

  call(id: string, body: unknown, options: CallOptions): Promise<Delivery> {
    return this.#endpoint.caller.call(id, body, options);
  }

  abandon(id: string): void {
    this.#endpoint.caller.abandon(id);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#endpoint.caller.abandonAll();
    this.#socket?.destroy();
  }

  #connect(): Socket {
    const socket = connect(this.#options.path);
    const send = attach(socket, this.#options.limits, (packet) => this.#endpoint.receive(packet));
    socket.once('connect', () => {
      // A socket only ends when its agent does, so each connection counts as another process.
      this.#route = { boot: randomUUID(), send: (json) => send('local', json) };
      this.#endpoint.caller.tick();
    });
    socket.once('close', () => (this.#socket = this.#route = undefined));
    return socket;
  }
}
