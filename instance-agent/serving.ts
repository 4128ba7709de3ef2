import type { Logger } from 'pino';
import { DEFAULT_LIMITS } from '../contracts/limits.ts';
import { within } from '../contracts/waiting.ts';
import { createDispatcher } from '../relay/http-client.ts';
import type { LiveConfig } from './config/live.ts';
import { adminLane } from './diagnosis/lane.ts';
import type { Instance } from './instance.ts';
import type { Enrolment } from './link/enrolment.ts';
import type { History } from './operations/lookup.ts';
import { Runtime } from './operations/runtime.ts';
import { Announcements } from './pipeline/announcements.ts';
import { assemblePipeline } from './pipeline/assemble.ts';
import { Cursors } from './sources/builtin/cursors.ts';
import { configuredSources } from './sources/configured.ts';
import { ChildLimit } from './sources/mcp/children.ts';
import { Reaper } from './sources/mcp/reaper.ts';
import { Turns } from './sources/mcp/turns.ts';
import { SourceSet } from './sources/source-set.ts';

/** The agent is ready once its sources have started, or after this long without those that have not. */
const SOURCES_WAIT_MS = 20_000;

export interface ServingOptions {
  instance: Instance;
  enrolment: Enrolment;
  config: LiveConfig;
  /** Some source's list has changed, so the catalogue is out of date. */
  onChange: () => void;
  log: Logger;
}

/** Starts the sources of a config, and wires them to a pipeline that nothing calls yet. */
export function startServing({ instance, enrolment, config, onChange, log }: ServingOptions) {
  const limits = { ...DEFAULT_LIMITS, ...config.current.limits };
  const history: History = { retentionMs: limits.writeRetentionMs, startsAt: Date.now(), soleSince: 0 };
  const runtime = new Runtime({ journal: instance.journal, store: instance.operations, limits, log });
  const cursors = new Cursors(enrolment.privateKey.d);
  const announcements = new Announcements();
  const shared = { instance, runtime, cursors, announcements, config: () => config.current, limits, log };
  const sources = new SourceSet({ onChange, whenIdle: (source) => runtime.whenIdle(source) });
  const started = (source: string): Promise<unknown> => Promise.race([settled, sources.started(source)]);
  const lane = adminLane({ instance, config, sources, runtime }, log);
  const { pipeline, catalogue, lookup } = assemblePipeline({ ...shared, enrolment, lane, history, started });

  const dependencies = {
    ...shared,
    childLimit: new ChildLimit(limits.children),
    identity: enrolment,
    reaper: new Reaper(),
    turns: new Turns(),
    dispatcher: createDispatcher({ headersTimeout: 0, bodyTimeout: 0 }),
  };
  const applyConfig = (): void => {
    sources.apply(configuredSources(config.current, dependencies));
    void within(SOURCES_WAIT_MS, sources.started()).then(() => setImmediate(() => catalogue.reportUnmatched()));
  };
  applyConfig();
  const settled = within(SOURCES_WAIT_MS, sources.started());

  const close = async (): Promise<void> => {
    await sources.close();
    await dependencies.dispatcher.destroy();
  };
  return { limits, history, runtime, pipeline, catalogue, lookup, cursors, sources, settled, applyConfig, close };
}
