import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { consoleRoutes } from './console/routes.ts';
import { isLoopback, mcpUrl } from '../contracts/addresses.ts';
import type { GatewayConfig } from '../contracts/gateway-config.ts';
import type { Limits } from '../contracts/limits.ts';
import type { Bus } from '../relay/bus/bus.ts';
import { createDispatcher } from '../relay/http-client.ts';
import { Hub } from '../relay/hub/hub.ts';
import { createDirectory } from './accounts/directory.ts';
import { directoryRoutes } from './accounts/routes.ts';
import { createAskAnswerer } from './agents/asks.ts';
import { probeRoutes } from './agents/probe-routes.ts';
import { RemotePorts } from './agents/remote-port.ts';
import { agentRoutes } from './agents/routes.ts';
import { AccessTokens } from './auth/access-tokens.ts';
import { apiRoutes } from './api/routes.ts';
import { Admission } from './auth/admission.ts';
import { Assertions } from './auth/assertions.ts';
import { Bearers } from './auth/bearers.ts';
import { Gate } from './auth/gate.ts';
import { watchRetirement } from './auth/retirement.ts';
import { brokerRoutes } from './broker/broker.ts';
import { brokerStoreWithin } from './broker/store.ts';
import { Connections } from './connections.ts';
import { Control } from './control/control.ts';
import { portOpener } from './control/ports.ts';
import { History } from './fleet/history.ts';
import { deliverOwedAccesses } from './fleet/owed-accesses.ts';
import { McpFront } from './mcp/front.ts';
import { resourceMetadataRoutes } from './mcp/http/oauth-resource.ts';
import { OpenResponses } from './mcp/http/open-responses.ts';
import { mcpRoutes } from './mcp/http/routes.ts';
import { Sessions } from './mcp/http/sessions.ts';
import { Meters } from './metrics/meters.ts';
import { serveMetrics } from './metrics/routes.ts';
import { createServer, listen } from './server.ts';
import type { GatewayStore } from './store/store.ts';
import type { JobRedis } from './sweeps/driver.ts';
import { startSweeps } from './sweeps/start.ts';

/** On shutdown, open calls get this long to be answered. */
const DRAIN_MS = 5000;

/** A balancer that has sent a closing replica nothing for this long is taken to have used up its open connections. */
const QUIET_MS = 2000;

export interface GatewayOptions {
  store: GatewayStore;
  bus: Bus;
  host: string;
  port: number;
  /** Where clients reach the gateway, if not at the address that it listens on. */
  publicUrl?: string | undefined;
  /** Other replicas can take over this one's callers and agents. */
  inFleet?: boolean;
  /** Without it, sweeps run in the foreground. */
  jobRedis?: JobRedis;
  config: GatewayConfig;
  limits: Limits;
  log: Logger;
}

export interface Gateway {
  /** The address that this replica listens on. */
  url: string;
  publicUrl: string;
  close(): Promise<void>;
}

/** Wires one replica together and starts it. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { store, bus, config, limits, log } = options;
  let url = '';
  let draining = false;
  const publicUrl = (): string => options.publicUrl ?? url;
  const brokerUrl = (): string => config.broker?.url ?? publicUrl();

  const assertions = new Assertions(store);
  const accessTokens = new AccessTokens({
    store,
    publicUrl,
    brokerUrl: config.broker?.url,
    dispatcher: createDispatcher(),
  });
  await accessTokens.checkDistinctFromAssertions();
  const bearers = new Bearers(store, accessTokens, log);
  const history = new History(store.fleet, log);
  const admission = new Admission(store, history.noteRefusal);
  const answerAsk = createAskAnswerer({ store, assertions, admission, brokerUrl, limits, log });
  const hub = new Hub({
    bus,
    presence: store.presence,
    answer: answerAsk,
    onChannel: history.noteChannel,
    limits,
    log,
  });
  const ports = new RemotePorts({ hub, admission, assertions, onRefusal: history.noteRefusal, limits });
  const owedAccesses = deliverOwedAccesses({ store, hub, assertions, replica: bus.replica, log });
  const sweeps = await startSweeps({ store, hub, assertions, history, limits }, options.jobRedis, log);
  const control = new Control({
    store,
    hub,
    assertions,
    ports,
    admission,
    history,
    sweeps,
    limits,
    publicUrl,
    brokerUrl,
  });
  const meters = new Meters();
  const open = new OpenResponses(limits, meters.drops);
  const retirement = watchRetirement(store, () => {
    assertions.forget();
    void hub.regreet();
  });

  /** A gateway on loopback also takes pages on loopback, such as the MCP Inspector. */
  const isAllowedOrigin = (origin: string): boolean =>
    origin === new URL(publicUrl()).origin ||
    config.allowedOrigins.includes(origin) ||
    (isLoopback(publicUrl()) && URL.canParse(origin) && isLoopback(origin));

  const app = createServer(config, limits, log);
  await serveMetrics(app, { meters, hub, bus, store });
  const connections = new Connections(app.server);
  app.get('/readyz', async (_, reply) => {
    await store.ping();
    return draining ? reply.code(503).send({ status: 'draining' }) : { status: 'ready' };
  });
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({
      error: `There is nothing here. MCP is served at ${mcpUrl(publicUrl(), 'INSTANCE')}, and the console at ${publicUrl()}/`,
    }),
  );
  const directory = createDirectory({ store, config, publicUrl, log });
  if (!config.broker) {
    await app.register(brokerRoutes, {
      store: brokerStoreWithin(store),
      directory,
      config,
      limits,
      publicUrl,
      brokerUrl,
      log,
    });
  }
  await app.register(directoryRoutes, { directory, config, publicUrl });
  await app.register(consoleRoutes, {
    store,
    bearers,
    admission,
    control,
    ports,
    directory,
    config,
    limits,
    publicUrl,
    brokerUrl,
  });
  await app.register(agentRoutes, {
    store,
    hub,
    assertions,
    answerAsk,
    history,
    publicUrl,
    isDraining: () => draining,
    limits,
  });
  await app.register(probeRoutes, { store, assertions, publicUrl, limits });
  await app.register(apiRoutes, { control, bearers });
  await app.register(resourceMetadataRoutes, { publicUrl, issuer: () => accessTokens.issuer });
  await app.register(mcpRoutes, {
    gate: new Gate(bearers, admission),
    publicUrl,
    front: await McpFront.start(log, meters),
    openPort: portOpener(ports, control, log),
    sessions: new Sessions(await store.settings.secret('session')),
    open,
    meters,
    isAllowedOrigin,
    limits,
    log,
  });
  url = await listen(app, options);

  return {
    url,
    publicUrl: publicUrl(),
    async close() {
      draining = true;
      retirement.stop();
      owedAccesses.stop();
      open.hurry();
      await (options.inFleet ? sleep(limits.lameDuckMs) : open.drain(DRAIN_MS));
      await (options.inFleet ? connections.retire(2 * DRAIN_MS, QUIET_MS) : connections.retire(DRAIN_MS, 0));
      await Promise.all([sweeps.close(), hub.close()]);
      await history.close();
      await open.drain(DRAIN_MS / 10);
      open.close();
      await app.close();
    },
  };
}
