import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics, Gauge } from 'prom-client';
import { within } from '../../contracts/waiting.ts';
import type { Bus } from '../../relay/bus/bus.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import { bearerOf } from '../auth/bearers.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Meters, NameOf } from './meters.ts';
import { METRICS } from './names.ts';
import { metricsToken } from './token.ts';

/** A database that takes longer counts as down, and the scrape goes on without it. */
const PING_MS = 2000;

export interface MetricsOptions {
  meters: Meters;
  hub: Hub;
  bus: Bus;
  store: GatewayStore;
}

const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Serves `/metrics`, and counts the HTTP errors of every route that `app` has or gets. */
export async function serveMetrics(app: FastifyInstance, options: MetricsOptions): Promise<void> {
  const { meters, store } = options;
  const { registry } = meters;
  // Read once, so that a scrape works while the database is down.
  const expected = digestOf(await metricsToken(store));
  publishState(options);

  app.addHook('onResponse', (_, { statusCode, refusal }, next) => {
    if (statusCode >= 400) meters.httpErrors.add(String(statusCode));
    if (refusal !== null) meters.refusals.add(refusal);
    next();
  });

  // The peer's address counts for nothing: behind a reverse proxy, everyone comes from loopback.
  app.get('/metrics', async ({ headers }, reply) => {
    if (timingSafeEqual(digestOf(bearerOf(headers.authorization) ?? ''), expected)) {
      return reply.type(registry.contentType).send(await registry.metrics());
    }
    const error = 'Send the token that "postern gateway metrics-token" prints, as "Authorization: Bearer <token>".';
    return reply.code(401).header('www-authenticate', 'Bearer').send({ error });
  });
}

function publishState({ meters, hub, bus, store }: MetricsOptions): void {
  const { registry } = meters;
  function gauge(name: NameOf<'gauge'>, read: () => number | boolean | Promise<boolean>): void {
    const metric: Gauge = new Gauge({
      name,
      help: METRICS[name].help,
      registers: [registry],
      collect: async () => metric.set(Number(await read())),
    });
  }

  collectDefaultMetrics({ register: registry });
  meters.counter('postern_channel_disconnects_total', () => hub.census.disconnects);
  meters.counter('postern_bus_faults_total', () => bus.faults);
  meters.counter('postern_drops_total', () => ({ ...meters.drops, packet: hub.census.droppedPackets }));
  gauge('postern_calls_in_flight', () => meters.callsInFlight);
  gauge('postern_channels', () => hub.census.channels);
  gauge('postern_database_up', async () => {
    let up = false;
    const ping = store.ping().then(() => (up = true));
    await within(
      PING_MS,
      ping.catch(() => {}),
    );
    return up;
  });
  if (bus.isConnected) gauge('postern_redis_up', bus.isConnected);
}
