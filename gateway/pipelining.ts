import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';

/** A connection with more requests than this behind the one being answered is closed. */
const MAX_QUEUED = 64;

/**
 * Node hands over a pipelined request at once, but its response gets the connection only after those before it. Until
 * then it would hear nothing of the connection's end, so whatever waits for its `close` must begin in `action`.
 */
export function whenItHasTheConnection(response: ServerResponse, action: () => void): void {
  if (response.socket) action();
  else response.once('socket', () => action());
}

/** Serves the requests of a connection one after another. Those left when it ends never start. */
export function servePipelinedInOrder(app: FastifyInstance): void {
  const queued = new WeakMap<Socket, number>();
  app.addHook('onRequest', ({ socket }, { raw }, next) => {
    if (raw.socket) return next();
    const count = (change: number) => queued.set(socket, (queued.get(socket) ?? 0) + change);
    if (queued.get(socket) === MAX_QUEUED) return void socket.destroy();
    count(1);
    whenItHasTheConnection(raw, () => {
      count(-1);
      process.nextTick(next);
    });
  });
}
