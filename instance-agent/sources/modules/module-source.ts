import { Ledger } from '../../usage/ledger.ts';
import type { Source, SourceListing, Tool } from '../source.ts';
import type { Host } from './host.ts';
import { loadModule } from './load.ts';
import { asModule, guardProcess, idleScope } from './scope.ts';
import { StepLog } from './step-log.ts';
import { toolOf } from './tool.ts';

/** The tools of one JavaScript file, which runs in the agent's own process. */
export class ModuleSource implements Source {
  readonly name: string;
  readonly prefix: string;
  readonly #file: string;
  readonly #host: Host;
  #tools: Tool[] = [];

  /** `file` is an absolute path. */
  constructor(name: string, file: string, { instance, limits, log }: Pick<Host, 'instance' | 'limits' | 'log'>) {
    const { journal } = instance;
    this.name = name;
    this.prefix = `${name}_`;
    this.#file = file;
    this.#host = {
      module: name,
      instance,
      limits,
      log,
      stepLog: new StepLog(journal),
      ledger: new Ledger(journal, log),
    };
  }

  async start(onChange: () => void): Promise<void> {
    const host = this.#host;
    guardProcess(host.log);
    try {
      const declared = await asModule(idleScope(host), () => loadModule(this.#file, host));
      this.#tools = Object.entries(declared).map(([name, tool]) => toolOf(name, tool, host));
    } catch (error) {
      host.log.error({ err: error }, `The module "${this.name}" could not be loaded from ${this.#file}`);
    }
    onChange();
  }

  listings(): SourceListing[] {
    return [{ tools: this.#tools }];
  }

  /** Node cannot unload a module. Calls that are running carry on. */
  close(): Promise<void> {
    return Promise.resolve();
  }
}
