import { randomUUID } from 'node:crypto';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { isJsonObject } from '../../../contracts/json.ts';
import type { Limits } from '../../../contracts/limits.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import type { Principal } from '../../auth/bearers.ts';
import { type Entrant, type Gate, VERDICT_MS } from '../../auth/gate.ts';
import { Throttle } from '../../auth/throttle.ts';
import { Intake } from '../../intake.ts';
import { Rejection, tooLarge } from '../inbound.ts';
import { challenge } from './oauth-resource.ts';
import { servePost, sessionOf } from './post.ts';
import type { AdmittedRequest, HttpDependencies } from './request.ts';
import { refuseListener, serveStream } from './stream.ts';

/** A Director has room on a replica for this many of the largest requests. Further ones wait, unread. */
const REQUESTS_AT_ONCE = 4;

export interface McpRoutesOptions extends HttpDependencies {
  gate: Gate;
  publicUrl: () => string;
  isAllowedOrigin: (origin: string) => boolean;
  limits: Limits;
  log: Logger;
}

type McpRequest = FastifyRequest<{ Params: { instance?: string }; Body: Buffer | undefined }>;

declare module 'fastify' {
  interface FastifyRequest {
    admitted: Entrant | null;
    admittedAt: number;
  }
}

/** On the raw response, since most are written past Fastify. No cookie counts here, so none is allowed. */
function allowOrigin({ headers }: FastifyRequest, { raw }: FastifyReply, origin: string): void {
  raw.setHeader('access-control-allow-origin', origin).setHeader('vary', 'origin');
  raw.setHeader('access-control-allow-methods', 'GET, POST, DELETE');
  raw.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? '');
  raw.setHeader('access-control-expose-headers', 'mcp-session-id, www-authenticate, retry-after');
}

/** The MCP endpoint. Every request is verified and throttled before its body is read. */
export async function mcpRoutes(app: FastifyInstance, options: McpRoutesOptions): Promise<void> {
  const { gate, publicUrl, isAllowedOrigin, limits, log } = options;
  const throttle = new Throttle();
  const intake = new Intake(limits.requestBytes, REQUESTS_AT_ONCE);

  /** Every rejection carries an id that is also in the log, for the caller to quote. */
  function reject(reply: FastifyReply, rejection: Rejection, body?: unknown): FastifyReply {
    const { httpStatus, error } = rejection;
    const data = isJsonObject(error.data) ? error.data : {};
    reply.refusal = typeof data.code === 'string' ? data.code : 'malformed_request';
    const id = `req_${randomUUID()}`;
    log[httpStatus === 429 ? 'debug' : 'info'](
      { callId: id, status: httpStatus, code: data.code ?? error.code },
      'Refused',
    );
    if (httpStatus === 401) {
      const { instance } = reply.request.params as McpRequest['params'];
      void reply.header(
        'www-authenticate',
        challenge(publicUrl(), instance, data.code === 'token_missing' ? undefined : 'invalid_token'),
      );
    }
    const quoted = new Rejection(httpStatus, error.code, `${error.message} Id: ${id}`, { ...data, id });
    return reply.code(httpStatus).send(quoted.response(body));
  }

  function limit({ director }: Principal, reply: FastifyReply): Refusal | undefined {
    const perSecond = director.entitlement.callsPerSecond ?? limits.callsPerSecond;
    const burst = Math.max(1, (perSecond * limits.callBurst) / limits.callsPerSecond);
    const behind = options.open.isBehind(director.id);
    const waitSeconds = behind ? 1 : throttle.take(director.id, { perSecond, burst });
    if (waitSeconds === 0) return undefined;
    void reply.header('retry-after', waitSeconds);
    return refuse(
      'rate_limited',
      behind
        ? 'Your clients have yet to read the large results that they asked for.'
        : `You are over the limit of ${perSecond} requests a second.`,
    );
  }

  app.decorateRequest('admitted', null).decorateRequest('admittedAt', 0);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer', bodyLimit: limits.requestBytes }, (_, body, next) =>
    next(null, body),
  );

  app.addHook('onRequest', (request: McpRequest, reply, next) => {
    const { origin, authorization } = request.headers;
    const decide = (verdict: Entrant | Refusal): void => {
      if (isRefusal(verdict)) return void reject(reply, Rejection.of(verdict));
      request.admitted = verdict;
      request.admittedAt = performance.now();
      if (intake.enter(verdict.director.id, request, reply, next)) return;
      void reply.header('retry-after', 1);
      decide(refuse('rate_limited', 'Too many large requests of yours are waiting to be read.'));
    };
    if (origin !== undefined && !isAllowedOrigin(origin)) {
      return decide(refuse('foreign_origin', 'The request comes from a web page of another origin.'));
    }
    if (origin !== undefined) allowOrigin(request, reply, origin);
    if (request.method === 'OPTIONS') return void reply.code(204).send();
    const recalled = gate.recall(authorization, request.params.instance);
    if (recalled) decide(limit(recalled, reply) ?? recalled);
    else gate.check(authorization, request.params.instance, (principal) => limit(principal, reply)).then(decide, next);
  });

  app.setErrorHandler((error: FastifyError, _, reply) => {
    // Fastify would close the connection, and a client that is still sending would get a reset in place of the answer.
    if (error.statusCode === 413) return reject(reply.removeHeader('connection'), tooLarge(limits.requestBytes));
    if (error.statusCode === 415)
      return reject(reply, Rejection.of(refuse('wrong_media_type', 'The body is not JSON.')));
    if (error.statusCode === 400) return reject(reply, Rejection.of(refuse('malformed_request', `${error.message}.`)));
    log.error({ err: error }, 'A request could not be checked');
    return reject(reply, Rejection.of(refuse('gateway_unavailable', 'The gateway could not check the request.')));
  });

  function admittedRequest(request: McpRequest, reply: FastifyReply): AdmittedRequest {
    const { admitted, headers, body, params } = request;
    if (!admitted) throw new Error('A request was not admitted.');
    // Only a client that signed in can ask for more. The holder of an operator's token is told in the result.
    const stepUp =
      admitted.grant.client === null
        ? undefined
        : (scope: string) =>
            challenge(publicUrl(), params.instance, 'insufficient_scope', [...admitted.grant.scopes, scope]);
    const charge = (requests: number): void => throttle.charge(admitted.director.id, requests);
    return {
      admitted,
      headers,
      body,
      reply,
      charge,
      stepUp,
      recheck: () => gate.renew(headers.authorization, params.instance, admitted),
    };
  }

  const notAllowed = (reply: FastifyReply): FastifyReply => reply.code(405).header('allow', 'POST').send();

  for (const url of ['/mcp', '/mcp/:instance']) {
    app.post(url, async (request: McpRequest, reply) => {
      const post = admittedRequest(request, reply);
      // The body may have come long after the headers, which is when the token was checked.
      const lost = performance.now() - request.admittedAt > VERDICT_MS && (await post.recheck());
      if (lost) return reject(reply, Rejection.of(lost));
      const rejected = await servePost(options, post);
      return rejected && reject(reply, rejected.rejection, rejected.body);
    });
    app.get(url, { exposeHeadRoute: false }, (request: McpRequest, reply) => {
      const get = admittedRequest(request, reply);
      const session = refuseListener(options, get) ?? sessionOf(options.sessions, get);
      if (!session) return notAllowed(reply);
      return session instanceof Rejection ? reject(reply, session) : serveStream(options, get, session);
    });
    // A session is a signed value, so there is nothing to delete.
    app.route({ url, method: ['DELETE', 'OPTIONS'], handler: (_, reply) => notAllowed(reply) });
  }
}
