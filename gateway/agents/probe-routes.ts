import type { FastifyInstance } from 'fastify';
import type { Limits } from '../../contracts/limits.ts';
import { type Probe, PROBE_END, PROBE_HOLD_MS, PROBE_PATH, type Standing } from '../../contracts/probe.ts';
import { SSE_HEADERS } from '../../relay/hub/channel.ts';
import type { Assertions } from '../auth/assertions.ts';
import type { GatewayStore } from '../store/store.ts';
import { Proofs } from './proofs.ts';

export interface ProbeRoutesOptions {
  store: GatewayStore;
  assertions: Assertions;
  publicUrl: () => string;
  limits: Limits;
}

/** What `postern doctor` calls. The stream has a channel's headers, so that proxies treat the two alike. */
export async function probeRoutes(app: FastifyInstance, options: ProbeRoutesOptions): Promise<void> {
  const { store, assertions, publicUrl, limits } = options;
  const proofs = new Proofs(store);

  app.get(PROBE_PATH, { exposeHeadRoute: false }, async ({ headers, ips = [] }, reply) => {
    const { keys } = await assertions.keySet();
    const probe: Probe = {
      now: Date.now(),
      publicUrl: publicUrl(),
      kids: keys.map(({ kid }) => kid),
      proxyDistrusted: headers['x-forwarded-for'] !== undefined && ips.length < 2,
    };
    const { raw } = reply.hijack();
    raw.writeHead(200, SSE_HEADERS).write(`data: ${JSON.stringify(probe)}\n\n`);
    const hold = setTimeout(() => raw.end(PROBE_END), PROBE_HOLD_MS);
    raw.once('close', () => clearTimeout(hold));
  });

  app.post(PROBE_PATH, { bodyLimit: 1024 }, async (request, reply) => {
    const proven = await proofs.toSend(request.headers.authorization);
    if ('refused' in proven) return reply.code(401).send(proven);
    const { holder, lastSeenAt } = proven.instance;
    return { connected: holder !== null && Date.now() - (lastSeenAt ?? 0) < limits.channelDeadMs } satisfies Standing;
  });
}
