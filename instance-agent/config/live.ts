import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { describeError, Failure } from '../../contracts/failure.ts';
import type { Instance } from '../instance.ts';
import { type ConfigOrigin, type Loaded, loadConfig, ORIGIN_NOTE, type Problem, readConfig } from './load.ts';
import type { AgentConfig } from './schema.ts';

/**
 * The files are polled by path, which holds through renames, symlinks and mounts, where a watch on an inode does not.
 * A change is read once it has stood for one period, so an editor has that long to finish writing.
 */
const POLL_MS = 250;

function stampOf(file: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return 'absent';
  }
}

/** The last good config, kept in step with its file, its env files and the instance's credentials. */
export class LiveConfig {
  readonly origin: ConfigOrigin;
  readonly #instance: Instance;
  readonly #log: Logger;
  readonly #limitsAtStart: AgentConfig['limits'];
  #bytes: Uint8Array;
  #loaded: Loaded;
  /** Why the file as it stands is not in force. */
  #rejected: string | undefined;

  /** Throws a `Failure` if the file is malformed. */
  constructor(origin: ConfigOrigin, instance: Instance, log: Logger) {
    this.origin = origin;
    this.#instance = instance;
    this.#log = log;
    this.#bytes = readConfig(origin);
    this.#loaded = this.#load(this.#bytes);
    this.#limitsAtStart = this.current.limits;
    this.#logProblemsBesides([]);
  }

  get current(): AgentConfig {
    return this.#loaded.config;
  }

  get problems(): Problem[] {
    const limitsChanged = !isDeepStrictEqual(this.current.limits, this.#limitsAtStart);
    const messages = [
      ...(this.#rejected === undefined ? [] : [`${this.#rejected} The last good config stays in force.`]),
      ...(limitsChanged ? ['"limits" has changed. Restart the agent to apply it.'] : []),
    ];
    return [...messages.map((message) => ({ message })), ...this.#loaded.problems];
  }

  /** Calls `onChange` whenever `current` has changed. */
  watch(onChange: () => void): { stop(): void } {
    const { journal, notes } = this.#instance;
    let stopped = false;
    const reload = (): void => {
      if (stopped || !this.#reload()) return;
      this.#log.info(`Reloaded ${this.origin.file}`);
      onChange();
    };

    let seen: string | undefined;
    let read: string | undefined;
    const timer = setInterval(() => {
      const stamp = [this.origin.file, ...this.#loaded.envFiles].map(stampOf).join();
      if (stamp === seen && stamp !== read) {
        read = stamp;
        reload();
      }
      seen = stamp;
    }, POLL_MS).unref();

    journal.onCommitted((entries) => {
      if (entries.some(({ type, data }) => type.startsWith('credential.') && !data.personId)) queueMicrotask(reload);
    });
    journal
      .commit(() => notes.set(ORIGIN_NOTE, this.origin))
      .catch((error: unknown) => this.#log.warn({ err: error }, "The config's path could not be saved"));
    return {
      stop() {
        stopped = true;
        clearInterval(timer);
      },
    };
  }

  /** Returns whether `current` has changed. */
  #reload(): boolean {
    const { current, problems } = this;
    try {
      const bytes = readConfig(this.origin);
      if (isBlank(bytes) && !isBlank(this.#bytes)) {
        throw new Failure(`${this.origin.file} is empty or gone. To serve no sources, write {} in it.`);
      }
      this.#loaded = this.#load(bytes);
      this.#bytes = bytes;
      this.#rejected = undefined;
    } catch (error) {
      this.#rejected = describeError(error);
      this.#refreshLastGood();
    }
    this.#logProblemsBesides(problems);
    return JSON.stringify(current) !== JSON.stringify(this.current);
  }

  /** A credential that is set or removed takes effect even while the file is broken. */
  #refreshLastGood(): void {
    try {
      this.#loaded = this.#load(this.#bytes);
    } catch (error) {
      this.#rejected = describeError(error);
    }
  }

  #load(bytes: Uint8Array): Loaded {
    const { dir: dataDir, credentials } = this.#instance;
    return loadConfig(this.origin, bytes, { env: process.env, dataDir, input: (name) => credentials.get(name) });
  }

  #logProblemsBesides(known: Problem[]): void {
    for (const { source, message } of this.problems) {
      if (known.some((problem) => problem.message === message)) continue;
      this.#log.warn({ source }, source === undefined ? message : `"${source}" is left out. ${message}`);
    }
  }
}

function isBlank(bytes: Uint8Array): boolean {
  return new TextDecoder().decode(bytes).trim() === '';
}
