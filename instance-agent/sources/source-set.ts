import type { Planned } from './configured.ts';
import type { Source } from './source.ts';

interface Running {
  source: Source;
  settings: string;
  started: Promise<void>;
}

export interface SourceSetOptions {
  /** Some source's list has changed, or the set has. */
  onChange: () => void;
  /** Resolves once the calls that are running on a source now have ended. */
  whenIdle: (source: string) => Promise<unknown>;
}

/** The sources that are running, kept in step with the config. */
export class SourceSet {
  readonly #options: SourceSetOptions;
  readonly #retiring = new Set<Source>();
  #running = new Map<string, Running>();

  constructor(options: SourceSetOptions) {
    this.#options = options;
  }

  get all(): Source[] {
    return [...this.#running.values()].map(({ source }) => source);
  }

  /** Resolves once one source, or every source, has its first list or has failed to get it. */
  started(name?: string): Promise<unknown> {
    const running = [...this.#running.values()].filter(({ source }) => name === undefined || source.name === name);
    return Promise.all(running.map(({ started }) => started));
  }

  /** Starts what is new and retires what is gone. A source that has not changed is left alone. */
  apply(planned: readonly Planned[]): void {
    const before = this.#running;
    this.#running = new Map(planned.map((plan) => [plan.name, this.#keepOrStart(plan, before.get(plan.name))]));
    for (const [name, running] of before) if (this.#running.get(name) !== running) void this.#retire(running.source);
    this.#options.onChange();
  }

  async close(): Promise<void> {
    await Promise.all([...this.all, ...this.#retiring].map((source) => source.close()));
  }

  #keepOrStart(plan: Planned, running: Running | undefined): Running {
    const settings = JSON.stringify(plan.settings);
    if (running && running.settings === settings) return running;
    const source = plan.create();
    return { source, settings, started: source.start(this.#options.onChange).then(this.#options.onChange) };
  }

  async #retire(source: Source): Promise<void> {
    this.#retiring.add(source);
    await this.#options.whenIdle(source.name);
    await source.close();
    this.#retiring.delete(source);
  }
}
