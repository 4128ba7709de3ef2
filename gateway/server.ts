import { once } from 'node:events';
import { type AddressInfo, Server } from 'node:net';
import Fastify, { type FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import { Failure } from '../contracts/failure.ts';
import type { GatewayConfig } from '../contracts/gateway-config.ts';
import type { Limits } from '../contracts/limits.ts';
import { throttleStrangers } from './auth/strangers.ts';
import { servePipelinedInOrder } from './pipelining.ts';
import { keepTurnsShortWhileAccepting } from './short-turns.ts';

/** After a restart every agent returns within seconds. One that finds the queue full waits seconds for TCP to retry. */
const BACKLOG = 4096;

export interface Address {
  host: string;
  port: number;
}

/** Stands in for Fastify's own schema compilers, which are slow to load. */
function noCompiler(): never {
  throw new Error('Routes check their input with zod, and take no `schema`.');
}

/** The HTTP server of a gateway or a separate broker, before its routes. */
export function createServer(config: GatewayConfig, limits: Limits, log: Logger): FastifyInstance {
  const app = Fastify({
    routerOptions: { ignoreTrailingSlash: true },
    forceCloseConnections: true,
    trustProxy: config.trustedProxy,
    requestTimeout: 120_000,
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  });
  app.setErrorHandler((error: Error & { statusCode?: number }, _, reply) => {
    const status = error.statusCode ?? 503;
    if (status >= 500) log.error({ err: error }, 'A request failed');
    return reply
      .code(status)
      .send({ error: status >= 500 ? 'The gateway could not answer. Try again.' : error.message });
  });
  servePipelinedInOrder(app);
  keepTurnsShortWhileAccepting(app);
  throttleStrangers(app, limits);
  app.get('/healthz', () => ({ status: 'ok' }));
  return app;
}

function cannotListen(port: number): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new Failure(`Port ${port} is in use. Stop what listens there, or choose another with --port.`);
  };
}

/** Fails as `listen` would, and leaves the port free. */
export async function tryAddress({ host, port }: Address): Promise<void> {
  const server = new Server((socket) => socket.destroy()).listen({ host, port });
  await once(server, 'listening').catch(cannotListen(port));
  await once(server.close(), 'close');
}

/** Returns a URL at which this machine reaches the server. */
export async function listen(app: FastifyInstance, { host, port }: Address): Promise<string> {
  await app.listen({ host, port, backlog: BACKLOG }).catch(cannotListen(port));
  const { address, family, port: bound } = app.server.address() as AddressInfo;
  const reachable =
    address === '0.0.0.0' || address === '::' ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address;
  return `http://${reachable}:${bound}`;
}
