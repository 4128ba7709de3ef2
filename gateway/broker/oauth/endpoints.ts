import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import type Provider from 'oidc-provider';
import { networkOf, type Rate, Throttle } from '../../auth/throttle.ts';
import type { BrokerOptions } from '../broker.ts';
import { failedRequestPage } from '../consent/pages.ts';
import { sendPage } from '../pages/page.ts';
import { DISCOVERY_PATHS, ENDPOINTS } from './paths.ts';

/** Hands the protocol's own endpoints to oidc-provider, with bounds on what a stranger can make it store. */
export const oauthEndpoints: FastifyPluginAsync<BrokerOptions & { provider: () => Promise<Provider> }> = async (
  app,
  { provider, store, limits, brokerUrl },
) => {
  const throttle = new Throttle();
  const hourly = (burst: number): Rate => ({ perSecond: burst / 3600, burst });

  // oidc-provider reads bodies itself, up to 56 KiB.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));

  /** `stores` is the kind of artifact that a request to this path leaves behind. */
  function serve(method: 'GET' | 'POST', url: string, rate: Rate, stores?: string): void {
    app.route({
      method: [method, 'OPTIONS'],
      url,
      async handler(request, reply) {
        if (request.method === 'OPTIONS') return allowPreflight(reply, method);
        const wait = throttle.take(`${url} ${networkOf(request.ip)}`, rate);
        if (wait > 0) return putOff(request, reply.code(429), wait, 'Too many requests have come from your address.');
        if (stores && (await store.artifacts.count(stores)) >= limits.pendingAuthorizations) {
          return putOff(request, reply.code(503), 60, 'Too many sign-ins have been started and not finished.');
        }
        const handle = (await provider()).callback();
        // Links and cookies follow the broker's URL, whatever the request or a proxy says.
        const { protocol, host } = new URL(brokerUrl());
        Object.assign(request.raw.headers, { 'x-forwarded-proto': protocol.slice(0, -1), 'x-forwarded-host': host });
        reply.hijack().raw.setHeader('access-control-allow-origin', '*');
        return handle(request.raw, reply.raw);
      },
    });
  }

  const ordinary = { perSecond: limits.callsPerSecond, burst: limits.callBurst };
  for (const path of DISCOVERY_PATHS) serve('GET', path, ordinary);
  serve('POST', ENDPOINTS.registration, hourly(limits.registrationsPerHour), 'UnusedClient');
  serve('GET', ENDPOINTS.authorization, hourly(limits.authorizationsPerHour), 'Interaction');
  serve('POST', ENDPOINTS.device_authorization, hourly(limits.authorizationsPerHour), 'DeviceCode');
  serve('GET', `${ENDPOINTS.authorization}/:uid`, ordinary);
  serve('POST', ENDPOINTS.token, ordinary);
  serve('POST', ENDPOINTS.revocation, ordinary);
};

function allowPreflight(reply: FastifyReply, method: string): FastifyReply {
  return reply
    .code(204)
    .header('access-control-allow-origin', '*')
    .header('access-control-allow-methods', method)
    .header('access-control-allow-headers', 'authorization, *')
    .header('access-control-max-age', 3600)
    .send();
}

function putOff(request: FastifyRequest, reply: FastifyReply, seconds: number, cause: string): FastifyReply {
  const error = 'temporarily_unavailable';
  const description = `${cause} Try again in ${seconds} s.`;
  reply.header('retry-after', seconds).header('access-control-allow-origin', '*');
  return request.headers.accept?.includes('text/html')
    ? sendPage(reply, { ...failedRequestPage(error, description), status: reply.statusCode })
    : reply.send({ error, error_description: description });
}
