import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { joinUrl } from '../../contracts/addresses.ts';
import { InstanceRequest, INSTANCES_PATH, type JoinOffer } from '../../contracts/api.ts';
import type { Limits } from '../../contracts/limits.ts';
import { API_PATH } from '../../contracts/oauth.ts';
import { isRefusal, type Refusal, refusals, refuse } from '../../contracts/refusals.ts';
import type { Bearers, Principal } from '../auth/bearers.ts';
import { Throttle } from '../auth/throttle.ts';
import type { GatewayStore } from '../store/store.ts';
import { offerJoin } from './instances.ts';

/** For each Director. These requests write to the store, and a person at a terminal makes few. */
const RATE = { perSecond: 1, burst: 30 };

const STATUSES: Record<string, { http?: number; remedy: string } | undefined> = refusals;

export interface ApiRoutesOptions {
  store: GatewayStore;
  bearers: Bearers;
  publicUrl: () => string;
  limits: Limits;
}

/** What the CLI calls under a person's own sign-in. */
export async function apiRoutes(app: FastifyInstance, options: ApiRoutesOptions): Promise<void> {
  const { store, bearers, publicUrl, limits } = options;
  const throttle = new Throttle();

  async function authorize(request: FastifyRequest, reply: FastifyReply, scope: string): Promise<Principal | Refusal> {
    const principal = await bearers.identify(request.headers.authorization, { kind: 'api' });
    if (isRefusal(principal)) return principal;
    const waitSeconds = throttle.take(principal.director.id, RATE);
    if (waitSeconds > 0) {
      reply.header('retry-after', waitSeconds);
      return refuse('rate_limited', 'This account has sent too many requests.');
    }
    return principal.grant.scopes.includes(scope) ? principal : refuse('insufficient_scope', `This needs "${scope}".`);
  }

  app.post(API_PATH + INSTANCES_PATH, { bodyLimit: 1024 }, async (request, reply) => {
    const principal = await authorize(request, reply, 'manage');
    if (isRefusal(principal)) return turnAway(reply, principal);
    const body = InstanceRequest.safeParse(request.body);
    if (!body.success) return turnAway(reply, refuse('instance_not_made', 'Send {"name": "…", "rejoin": false}.'));
    const code = await offerJoin(store.instances, principal, body.data, limits.joinLinkMs);
    if (isRefusal(code)) return turnAway(reply, code);
    return reply.header('cache-control', 'no-store').send({ joinUrl: joinUrl(publicUrl(), code) } satisfies JoinOffer);
  });
}

function turnAway(reply: FastifyReply, refusal: Refusal): FastifyReply {
  const status = STATUSES[refusal.code]?.http ?? 403;
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  return reply.code(status).send(refusal);
}
