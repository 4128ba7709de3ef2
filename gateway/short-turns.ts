import type { FastifyInstance } from 'fastify';
import { AGENT_PATHS } from '../contracts/frames.ts';

const REQUESTS_PER_SHORT_TURN = 8;

/**
 * Node accepts one connection in each turn of its event loop, and a turn serves every request that is ready. On a full
 * server, newcomers would wait for minutes, agents with replies among them. So for as long as each turn accepts a
 * connection, each starts only a few requests, in the order that they came.
 */
export function keepTurnsShortWhileAccepting(app: FastifyInstance): void {
  /** At most one for each connection. */
  const waiting: (() => void)[] = [];
  let hasAccepted = false;
  let pacing = false;

  function endTurn(): void {
    pacing = hasAccepted;
    hasAccepted = false;
    if (pacing) setImmediate(endTurn);
    for (const start of waiting.splice(0, pacing ? REQUESTS_PER_SHORT_TURN : waiting.length)) start();
  }

  app.server.on('connection', () => {
    if (!pacing) setImmediate(endTurn);
    pacing = hasAccepted = true;
  });
  app.addHook('onRequest', ({ url }, _, next) => {
    // Replies end calls that have started, so holding them back would spare nothing.
    if (pacing && !url.startsWith(AGENT_PATHS.packets)) waiting.push(next);
    else next();
  });
}
