import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describeError, Failure } from '../../contracts/failure.ts';

/** A process to keep running. Every user of the machine can read all of this, so it holds no secret. */
export interface ServiceDefinition {
  description: string;
  command: readonly string[];
  env: Record<string, string>;
  /** For a manager that keeps no log of its own. */
  logFile: string;
}

/** Whose service it is: the machine's, or that of the user who installs it. */
export type Domain = 'system' | 'user';

/** One named service under systemd or launchd. */
export interface ServiceManager {
  file: string;
  /** Where to look when it misbehaves. */
  logHint(definition: ServiceDefinition): string;
  /** The text of `file`. */
  render(definition: ServiceDefinition): string;
  /** Whether a text that `render` made passes `word` to its command. */
  passes(text: string, word: string): boolean;
  /** Starts what `file` now says, and has it start at boot. Returns warnings. */
  enable(): Promise<string[]>;
  /** Stops it, while `file` still exists. */
  disable(): Promise<void>;
}

export async function control(program: string, ...args: string[]): Promise<void> {
  await promisify(execFile)(program, args).catch((error: Error & { stderr?: string }) => {
    const cause = error.stderr?.trim() || describeError(error);
    throw new Failure(`"${[program, ...args].join(' ')}" failed: ${cause}`);
  });
}
