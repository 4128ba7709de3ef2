import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { STANDING_PATH } from '../../contracts/api.ts';
import { API_PATH } from '../../contracts/oauth.ts';
import { isRefusal, type Refusal, refusals, refuse } from '../../contracts/refusals.ts';
import type { Bearers, Principal } from '../auth/bearers.ts';
import { type Control, standingOf } from '../control/control.ts';

const BODY_BYTES = 16 * 1024;

const STATUSES: Record<string, { http?: number; remedy: string } | undefined> = {
  ...refusals,
  invalid_arguments: { ...refusals.invalid_arguments, http: 400 },
};

/** Control actions over plain HTTP, for the CLI and for other systems. */
export async function apiRoutes(app: FastifyInstance, options: { control: Control; bearers: Bearers }): Promise<void> {
  const { control, bearers } = options;

  async function answer(request: FastifyRequest, reply: FastifyReply, run: (principal: Principal) => Promise<object>) {
    const principal = await bearers.identify(request.headers.authorization, { kind: 'api' });
    const result = isRefusal(principal) ? principal : await run(principal);
    return isRefusal(result) ? turnAway(reply, result) : reply.header('cache-control', 'no-store').send(result);
  }

  app.setErrorHandler((error: FastifyError, _, reply) => {
    if ((error.statusCode ?? 500) >= 500) throw error;
    return turnAway(reply, refuse('invalid_arguments', `The body must be a JSON object of up to ${BODY_BYTES} bytes.`));
  });

  app.post(API_PATH + STANDING_PATH, { bodyLimit: BODY_BYTES }, (request, reply) =>
    answer(request, reply, async (principal) => ({ accountId: principal.director.id, ...standingOf(principal) })),
  );

  app.post<{ Params: { action: string } }>(`${API_PATH}/:action`, { bodyLimit: BODY_BYTES }, (request, reply) =>
    answer(request, reply, (principal) => control.runAction(request.params.action, request.body, principal, 'api')),
  );
}

function turnAway(reply: FastifyReply, refusal: Refusal): FastifyReply {
  const status = STATUSES[refusal.code]?.http ?? 403;
  reply.refusal = refusal.code;
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 429) reply.header('retry-after', 1);
  return reply.code(status).send(refusal);
}
