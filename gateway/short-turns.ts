import type { FastifyInstance } from 'fastify';
import { AGENT_PATHS } from '../contracts/frames.ts';

const REQUESTS_PER_SHORT_TURN = 8;

/** One connection can pipeline any number of requests. */
const MAX_WAITING = 4096;

/**
 * Node accepts one connection in each turn of its event loop, and a turn serves every request that is ready. On a full
 * server, newcomers would wait for minutes, agents with replies among them. So for as long as each turn accepts a
 * connection, each starts only a few requests, in the order that they came.
 */
export function keepTurnsShortWhileAccepting(app: FastifyInstance): void {
  const waiting: (() => void)[] = [];
  let hasAccepted = false;
  let pacing = false;

  function endTurn(): void {
    pacing = hasAccepted;
    hasAccepted = false;
    if (pacing) setImmediate(endTurn);
    const due = pacing ? Math.max(REQUESTS_PER_SHORT_TURN, waiting.length - MAX_WAITING) : waiting.length;
    for (const start of waiting.splice(0, due)) start();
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
