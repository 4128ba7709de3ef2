import { type Options, serve, type Server } from './postern.ts';
import type { Exit } from './process.ts';

/** A `postern` server that can be stopped and started again with the same arguments. */
export class Service {
  readonly #args: readonly string[];
  readonly #options: Options;
  #process: Server<unknown> | undefined;

  constructor(args: readonly string[], options: Options = {}) {
    this.#args = args;
    this.#options = options;
  }

  /** The latest process, running or not. */
  get process(): Server<unknown> {
    if (!this.#process) throw new Error(`"postern ${this.#args.join(' ')}" has not been started.`);
    return this.#process;
  }

  /** Resolves once it is ready. */
  async start(): Promise<void> {
    this.#process = await serve(this.#args, this.#options);
  }

  /** Shuts it down in order. */
  stop(): Promise<Exit> {
    return this.process.kill('SIGTERM');
  }

  /** Ends it as a crash would. */
  kill(): Promise<Exit> {
    return this.process.kill('SIGKILL');
  }

  /** Kills it if it runs, then starts it. */
  async restart(): Promise<void> {
    await this.kill();
    await this.start();
  }
}
