import { pino } from 'pino';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { within } from '../../contracts/waiting.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import type { Instance } from '../instance.ts';
import { readEnrolment } from '../link/enrolment.ts';
import { Runtime } from '../operations/runtime.ts';
import { Announcements } from '../pipeline/announcements.ts';
import { assemblePipeline } from '../pipeline/assemble.ts';
import { Cursors } from '../sources/builtin/cursors.ts';
import { ChildLimit } from '../sources/mcp/children.ts';
import { Reaper } from '../sources/mcp/reaper.ts';
import { SourceSet } from '../sources/source-set.ts';
import { LiveConfig } from './live.ts';
import type { ConfigOrigin } from './load.ts';
import type { Serving } from './overview.ts';
import { plannedSources } from './withheld.ts';

/** The folder is locked meanwhile, and other commands wait 20 s for it. A slower source is reported as starting. */
const TRIAL_MS = 15_000;

/** Starts the sources of a stopped agent for as long as it takes to `look` at them. No call is served. */
export async function trySources<Seen>(
  instance: Instance,
  origin: ConfigOrigin,
  look: (serving: Serving) => Seen,
): Promise<Seen> {
  const log = pino({ enabled: false });
  const enrolment = readEnrolment(instance.dir);
  const config = new LiveConfig(origin, instance, log);
  const limits = { ...DEFAULT_LIMITS, ...config.current.limits };
  const runtime = new Runtime({ journal: instance.journal, store: instance.operations, limits, log });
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
  const sources = new SourceSet({ onChange: () => {}, whenIdle: (source) => runtime.whenIdle(source) });
  const { catalogue } = assemblePipeline({ ...shared, enrolment, started: (source) => sources.started(source) });
  const dispatcher = createDispatcher();
  const dependencies = { ...shared, dispatcher, childLimit: new ChildLimit(limits.children), reaper: new Reaper() };
  try {
    sources.apply(plannedSources(config.current, dependencies));
    await within(TRIAL_MS, sources.started());
    catalogue.rebuild(sources.all);
    return look({ catalogue, sources, config });
  } finally {
    await sources.close();
    await dispatcher.destroy();
  }
}
