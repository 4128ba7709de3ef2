import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { InFlight } from '../../contracts/in-flight.ts';
import type { Limits } from '../../contracts/limits.ts';
import { Catalogue } from '../catalogue/catalogue.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { AdminLane } from '../diagnosis/lane.ts';
import { exchangeMethods } from '../exchange/methods.ts';
import type { Instance } from '../instance.ts';
import type { Enrolment } from '../link/enrolment.ts';
import { type History, Lookup } from '../operations/lookup.ts';
import type { Runtime } from '../operations/runtime.ts';
import { activityList } from '../sources/builtin/activity.ts';
import type { Cursors } from '../sources/builtin/cursors.ts';
import { operationTools } from '../sources/builtin/operations.ts';
import type { Builtin } from '../sources/builtin/builtin.ts';
import { peopleTools } from '../sources/builtin/people.ts';
import { searchTools } from '../sources/builtin/search.ts';
import { whoami } from '../sources/builtin/whoami.ts';
import type { Announcements } from './announcements.ts';
import { callTool } from './call-tool.ts';
import { controlMethods } from './control.ts';
import type { OpenCall } from './open-call.ts';
import { listeningMethods } from './listening.ts';
import { Pipeline, type Withdrawn } from './pipeline.ts';
import { readMethods } from './reads.ts';
import { SessionSettings } from './session-settings.ts';
import { taskMethods } from './tasks.ts';

export interface AssemblyOptions {
  enrolment: Enrolment;
  instance: Instance;
  runtime: Runtime;
  cursors: Cursors;
  announcements: Announcements;
  config: () => AgentConfig;
  /** Resolves once a source has started, or has had its time to. */
  started: (source: string) => Promise<unknown>;
  lane: AdminLane;
  history: History;
  limits: Limits;
  log: Logger;
}

/** The pipeline with every method and built-in tool, and the catalogue that it calls from. */
export function assemblePipeline(options: AssemblyOptions): {
  pipeline: Pipeline;
  catalogue: Catalogue;
  lookup: Lookup;
} {
  const { enrolment, instance, runtime, cursors, announcements, config, started, lane, history, limits, log } = options;
  const { instanceId } = enrolment;
  const { journal, people, operations: store } = instance;
  const lookup = new Lookup({ instanceId, instance, runtime, history });
  const tools = [
    whoami(enrolment.name),
    activityList({ reader: journal.reader, people, cursors }),
    ...operationTools({ lookup, runtime, store, cursors }),
  ];
  const searching = searchTools(() => catalogue);
  const builtins = new Map([...tools, ...searching].map((tool) => [tool.definition.name, tool]));
  const definitionsOf = (some: Builtin[]) => some.map(({ definition }) => definition);
  const catalogue: Catalogue = new Catalogue({
    instance,
    builtins: definitionsOf(tools),
    own: peopleTools(people),
    searchTools: definitionsOf(searching),
    config,
    log,
  });
  const open = new InFlight<string, OpenCall>();
  const withdrawn: Withdrawn = new LRUCache({ max: 10_000 });
  const settings = new SessionSettings(instance);
  const methods = new Map([
    ['tools/call', callTool({ catalogue, builtins, instance, runtime, config, started })],
    ...taskMethods(lookup, runtime, store),
    ...readMethods({ catalogue, cursors, instance, runtime, config }),
    ...listeningMethods({ catalogue, people, announcements, settings }),
    ...exchangeMethods({ catalogue, instance, runtime, config }),
    ...controlMethods(open, withdrawn, runtime),
  ]);
  return {
    catalogue,
    lookup,
    pipeline: new Pipeline({
      instanceId,
      people,
      store,
      runtime,
      methods,
      lane,
      open,
      withdrawn,
      settings,
      history,
      limits,
      log,
    }),
  };
}
