import type { Logger } from 'pino';
import type { Limits } from '../../contracts/limits.ts';
import { Catalogue } from '../catalogue/catalogue.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Instance } from '../instance.ts';
import type { Enrolment } from '../link/enrolment.ts';
import { Lookup } from '../operations/lookup.ts';
import type { Runtime } from '../operations/runtime.ts';
import { activityList } from '../sources/builtin/activity.ts';
import type { Cursors } from '../sources/builtin/cursors.ts';
import { operationTools } from '../sources/builtin/operations.ts';
import { whoami } from '../sources/builtin/whoami.ts';
import { callTool } from './call-tool.ts';
import { controlMethods } from './control.ts';
import type { OpenCall } from './open-call.ts';
import { Pipeline } from './pipeline.ts';
import { taskMethods } from './tasks.ts';

export interface AssemblyOptions {
  enrolment: Enrolment;
  instance: Instance;
  runtime: Runtime;
  cursors: Cursors;
  config: () => AgentConfig;
  /** Resolves once the sources have had their time to start. */
  settled: () => Promise<unknown>;
  limits: Limits;
  log: Logger;
}

/** The pipeline with every method and built-in tool, and the catalogue that it calls from. */
export function assemblePipeline(options: AssemblyOptions): { pipeline: Pipeline; catalogue: Catalogue } {
  const { enrolment, instance, runtime, cursors, config, settled, limits, log } = options;
  const { instanceId } = enrolment;
  const { journal, people, operations: store } = instance;
  const lookup = new Lookup({ instanceId, instance, runtime, limits });
  const tools = [
    whoami(enrolment.name),
    activityList(journal.reader, people, cursors),
    ...operationTools({ lookup, runtime, store, cursors }),
  ];
  const builtins = new Map(tools.map((tool) => [tool.definition.name, tool]));
  const catalogue = new Catalogue({ instance, builtins: tools.map(({ definition }) => definition), log });
  const open = new Map<string, OpenCall>();
  const methods = new Map([
    ['tools/call', callTool({ catalogue, builtins, instance, runtime, config, settled })],
    ...taskMethods(lookup, runtime, store),
    ...controlMethods(open, runtime),
  ]);
  return { catalogue, pipeline: new Pipeline({ instanceId, people, store, runtime, methods, open, limits, log }) };
}
