import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { isJsonObject } from '../../contracts/json.ts';
import type { Limits } from '../../contracts/limits.ts';
import { refuse } from '../../contracts/refusals.ts';
import { networkOf, Throttle } from './throttle.ts';

/** A throttled answer is held back this long, so that a client which ignores Retry-After is slowed all the same. */
const HOLD_MS = 1000;

/** Past this many held answers, one goes at once and its connection is closed. */
const MAX_HELD = 1024;

/** These are said only of a token that this gateway made. Its holder must hear the 401, to get a new one. */
const LAPSED = new Set(['token_expired', 'token_revoked', 'account_disabled']);

declare module 'fastify' {
  interface FastifyReply {
    /** The code of the refusal that this reply carries. */
    refusal: string | null;
    /** The sender has proved who they are, although the status is 401. */
    recognised: boolean;
  }
}

/** A bad or missing credential, or a link whose `:code` leads nowhere. */
function failedToAuthenticate({ params }: FastifyRequest, { statusCode, refusal, recognised }: FastifyReply): boolean {
  if (statusCode === 401) return !recognised && !LAPSED.has(refusal ?? '');
  return (statusCode === 404 || statusCode === 410) && isJsonObject(params) && 'code' in params;
}

/**
 * Throttles, by address, the requests that fail to authenticate on any route. It acts on the answer, after the
 * credential has been checked, so whoever shares an address with a flood is served as if there were none.
 */
export function throttleStrangers(app: FastifyInstance, { authFailuresPerMinute: burst }: Limits): void {
  const throttle = new Throttle();
  const rate = { perSecond: burst / 60, burst };
  const refusal = refuse('rate_limited', 'Too many requests from your address have failed to authenticate.');
  let held = 0;

  async function hold(reply: FastifyReply): Promise<void> {
    if (++held <= MAX_HELD) await sleep(HOLD_MS);
    else void reply.header('connection', 'close');
    held--;
  }

  async function putOff(reply: FastifyReply, payload: unknown, waitSeconds: number): Promise<unknown> {
    await hold(reply);
    // This 401 starts a sign-in, and a hosted client shares its addresses with all its other users.
    if (reply.refusal === 'token_missing') return payload;
    reply.refusal = refusal.code;
    void reply.code(429).header('retry-after', waitSeconds).type('application/json');
    return JSON.stringify(refusal);
  }

  app.decorateReply('refusal', null).decorateReply('recognised', false);
  app.addHook('onSend', (request, reply, payload, next) => {
    const waitSeconds = failedToAuthenticate(request, reply) ? throttle.take(networkOf(request.ip), rate) : 0;
    if (waitSeconds === 0) next(null, payload);
    else putOff(reply, payload, waitSeconds).then((body) => next(null, body), next);
  });
}
