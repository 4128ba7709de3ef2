import type { Logger } from 'pino';
import { Failure } from '../contracts/failure.ts';
import { DEFAULT_LIMITS } from '../contracts/limits.ts';
import type { Manifest } from '../contracts/manifest.ts';
import { VERSION } from '../contracts/version.ts';
import { within } from '../contracts/waiting.ts';
import { Credentials } from '../relay/agent/credentials.ts';
import { createDispatcher } from '../relay/http-client.ts';
import { serveLocalSocket, socketPath } from '../relay/local-socket.ts';
import { LiveConfig } from './config/live.ts';
import type { ConfigOrigin } from './config/load.ts';
import { plannedSources } from './config/withheld.ts';
import { openInstance } from './instance.ts';
import { readEnrolment } from './link/enrolment.ts';
import { GatewayLink } from './link/gateway-link.ts';
import { recoverOperations } from './operations/recovery.ts';
import { startRetention } from './operations/retention.ts';
import { Runtime } from './operations/runtime.ts';
import { watchStanding } from './operations/standing.ts';
import { answerLocally } from './owner/socket.ts';
import { Announcements } from './pipeline/announcements.ts';
import { assemblePipeline } from './pipeline/assemble.ts';
import { Cursors } from './sources/builtin/cursors.ts';
import { ChildLimit } from './sources/mcp/children.ts';
import { Reaper } from './sources/mcp/reaper.ts';
import { SourceSet } from './sources/source-set.ts';

/** A command that holds the lock for a moment must not keep the agent from starting. */
const LOCK_WAIT_MS = 3000;

/** Sources that start within this time choose their tools' names in the order of the config. */
const GATHER_MS = 3000;

/** The agent is ready once its sources have started, or after this long without those that have not. */
const SOURCES_WAIT_MS = 20_000;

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
  const limits = { ...DEFAULT_LIMITS, ...config.current.limits };

  const runtime = new Runtime({ journal, store: instance.operations, limits, log });
  const retention = startRetention(instance, limits, log);
  const cursors = new Cursors(enrolment.privateKey.d);
  const shared = {
    instance,
    runtime,
    cursors,
    announcements: new Announcements(),
    config: () => config.current,
    limits,
    log,
  };
  const started = (source: string): Promise<unknown> => Promise.race([settled, sources.started(source)]);
  const { pipeline, catalogue } = assemblePipeline({ ...shared, enrolment, started });

  let refresh = (): void => {};
  const sources = new SourceSet({ onChange: () => refresh(), whenIdle: (source) => runtime.whenIdle(source) });
  const dependencies = {
    ...shared,
    childLimit: new ChildLimit(limits.children),
    reaper: new Reaper(),
    dispatcher: createDispatcher({ headersTimeout: 0, bodyTimeout: 0 }),
  };
  const applyConfig = (): void => {
    sources.apply(plannedSources(config.current, dependencies));
    void within(SOURCES_WAIT_MS, sources.started()).then(() => setImmediate(() => catalogue.reportUnmatched()));
  };
  applyConfig();
  const settled = within(SOURCES_WAIT_MS, sources.started());
  await within(GATHER_MS, settled);
  catalogue.rebuild(sources.all);
  recoverOperations({ instance, runtime, catalogue, sources, maxRecoveries: limits.recoveries });
  const chores = [watchStanding({ ...shared, catalogue })];

  const dispatcher = createDispatcher();
  const credentials = new Credentials(enrolment, dispatcher);
  const manifest = (): Manifest => ({ agentVersion: VERSION, roster: people.list(), listings: catalogue.listings() });
  const link = new GatewayLink({ instanceId, credentials, pipeline, manifest, limits, log });
  refresh = () => {
    catalogue.rebuild(sources.all);
    void link.publish();
  };
  let published: Promise<unknown> = Promise.resolve();
  journal.onCommitted((entries) => {
    if (entries.some(({ type }) => type.startsWith('person.'))) published = link.publish();
  });
  const reloading = config.watch(applyConfig);

  const context = { instance, live: runtime.live, agent: { instanceId, catalogue, sources, config, settled, limits } };
  const answer = answerLocally(pipeline, context, () => within(link.connected ? PUBLISH_WAIT_MS : 0, published));
  const local = await serveLocalSocket({ path: socketPath(dir), answer, limits, log });

  return {
    ready: settled.then(() => link.publish()).then(() => link.url),
    async close() {
      reloading.stop();
      await pipeline.drain(limits.drainMs);
      await link.close();
      retention.stop();
      local.close();
      runtime.close();
      for (const chore of chores) chore.stop();
      refresh = () => {};
      await Promise.all([dispatcher.destroy(), sources.close()]);
      instance.close();
    },
  };
}
