import type { Logger } from 'pino';
import { consoleMethods } from './console/methods.ts';
import { Failure } from '../contracts/failure.ts';
import type { Manifest } from '../contracts/manifest.ts';
import { VERSION } from '../contracts/version.ts';
import { within } from '../contracts/waiting.ts';
import { Credentials } from '../relay/agent/credentials.ts';
import { createDispatcher } from '../relay/http-client.ts';
import { serveLocalSocket, socketPath } from '../relay/local-socket.ts';
import { LiveConfig } from './config/live.ts';
import type { ConfigOrigin } from './config/load.ts';
import { CONSENT_ENTRY, consentOf } from './diagnosis/consent.ts';
import { folderMark, openInstance } from './instance.ts';
import { askDirectly } from './link/ask.ts';
import { readEnrolment } from './link/enrolment.ts';
import { GatewayLink } from './link/gateway-link.ts';
import { watchGrants } from './operations/grants.ts';
import { startWebhook } from './operations/webhook.ts';
import { recoverOperations } from './operations/recovery.ts';
import { startRetention } from './operations/retention.ts';
import { watchStanding } from './operations/standing.ts';
import { answerLocally } from './owner/socket.ts';
import { watchRedemptions } from './people/redemptions.ts';
import { startServing } from './serving.ts';
import { Checkpoints } from './witness/checkpoints.ts';

/** A command that holds the lock for a moment must not keep the agent from starting. */
const LOCK_WAIT_MS = 3000;

/** Sources that start within this time choose their tools' names in the order of the config. */
const GATHER_MS = 3000;

/** A change to People is answered once the gateway knows of it, or after this long. */
const PUBLISH_WAIT_MS = 3000;

export interface AgentOptions {
  dir: string;
  origin: ConfigOrigin;
  log: Logger;
}

export interface Agent {
  /** Resolves with the instance's URL once the agent is connected and its catalogue is published. */
  ready: Promise<string>;
  close(): Promise<void>;
}

/** Wires the agent of one data folder together and starts it. */
export async function startAgent({ dir, origin, log }: AgentOptions): Promise<Agent> {
  const enrolment = readEnrolment(dir);
  const { instanceId } = enrolment;
  const instance = openInstance(dir, LOCK_WAIT_MS);
  if (!instance) throw new Failure(`Another agent is running in ${dir}. Stop it first, or use another --dir.`);
  const { journal, people } = instance;
  const config = new LiveConfig(origin, instance, log);
  let refresh = (): void => {};
  const serving = startServing({ instance, enrolment, config, log, onChange: () => refresh() });
  const { limits, history, runtime, pipeline, catalogue, lookup, cursors, sources, settled } = serving;
  const retention = startRetention(instance, limits, log);
  const dispatcher = createDispatcher();
  const credentials = new Credentials({ ...enrolment, folder: folderMark(dir) }, dispatcher);
  const [checkpoints] = await Promise.all([
    Checkpoints.start({ instance, enrolment, ask: askDirectly(credentials), history, log }),
    within(GATHER_MS, settled),
  ]);
  catalogue.rebuild(sources.all);
  catalogue.save();
  // First, since recovery ends operations.
  const webhook = startWebhook({ enrolment, instance, runtime, config: () => config.current, dispatcher, log });
  recoverOperations({ instance, runtime, catalogue, sources, maxRecoveries: limits.recoveries });
  const chores = [webhook, watchStanding({ instance, runtime, catalogue, config: () => config.current })];

  chores.push(await watchRedemptions({ instance, ask: askDirectly(credentials), onReported: () => refresh(), log }));
  const manifest = (): Manifest => ({
    agentVersion: VERSION,
    roster: people.list(),
    listings: catalogue.listings(),
    consent: consentOf(journal.reader, config.current),
  });
  const link = new GatewayLink({ instanceId, credentials, pipeline, manifest, history, limits, log });
  refresh = () => {
    catalogue.rebuild(sources.all);
    catalogue.save();
    void link.publish();
  };
  let published: Promise<unknown> = Promise.resolve();
  journal.onCommitted((entries) => {
    if (entries.some(({ type }) => type.startsWith('person.') || type === CONSENT_ENTRY)) published = link.publish();
  });
  const grants = watchGrants(instance, runtime, link.ask);
  const checkGrants = () => within(link.connected ? PUBLISH_WAIT_MS : 0, grants.checkNow());
  chores.push(grants);
  const reloading = config.watch(serving.applyConfig);

  const context = {
    instance,
    live: runtime.live,
    agent: { instanceId, catalogue, sources, config, settled, limits, checkGrants },
  };
  const felt = () => within(link.connected ? PUBLISH_WAIT_MS : 0, published);
  pipeline.serve(consoleMethods({ ...context, runtime, lookup, cursors, ask: link.ask, published: felt }));
  const answer = answerLocally(pipeline, context, felt);
  const local = await serveLocalSocket({ path: socketPath(dir), answer, limits, log });

  return {
    ready: settled.then(() => link.publish()).then(() => link.url),
    async close() {
      reloading.stop();
      await pipeline.drain(limits.drainMs);
      await Promise.all([link.close(), checkpoints.close()]);
      retention.stop();
      local.close();
      runtime.close();
      for (const chore of chores) chore.stop();
      refresh = () => {};
      await Promise.all([dispatcher.destroy(), serving.close()]);
      instance.close();
    },
  };
}
