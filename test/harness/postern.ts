import { fileURLToPath } from 'node:url';
import { startProcess, type Exit, type Started } from './process.ts';
import { tempFolder } from './scratch.ts';

export { cleanUp, freePort, tempFolder } from './scratch.ts';

export const BUILT_BINARY = fileURLToPath(new URL('../../dist/ops/postern.js', import.meta.url));
const READY_LINE = /^\{.*"event":"ready".*\}(?=\n)/m;

export interface Options {
  /** Added to this process's environment, from which `POSTERN_*` settings are left out. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** An installed `postern` to run, in place of the checkout's build. */
  executable?: string;
}

export interface Outcome {
  code: Exit['code'];
  stdout: string;
  stderr: string;
  /** The value on each line of `stdout`. Reading it throws unless all of them are JSON, as `--json` promises. */
  readonly json: unknown[];
}

export interface Server<Ready> extends Pick<Started, 'pid' | 'stdout' | 'stderr' | 'kill' | 'exited'> {
  readonly ready: Ready;
}

/** Runs a command to its end, whatever its exit status. */
export async function run(args: readonly string[], options: Options & { stdin?: string } = {}): Promise<Outcome> {
  const command = start(args, options);
  const { code } = await command.finished;
  const outcome = { code, stdout: command.stdout(), stderr: command.stderr() };
  // Not enumerable, so that an outcome with plain output can still be compared and printed.
  return Object.defineProperty(outcome, 'json', { get: () => jsonLinesOf(outcome) }) as Outcome;
}

/** The error shows the whole outcome, because vitest also reads `json` to describe a mismatch, and then reports this. */
function jsonLinesOf(outcome: Omit<Outcome, 'json'>): unknown[] {
  const lines = outcome.stdout.split('\n').filter(Boolean);
  try {
    return lines.map((line): unknown => JSON.parse(line));
  } catch (cause) {
    throw new Error(`The outcome is not as expected, or not JSON: ${JSON.stringify(outcome)}`, { cause });
  }
}

/** Starts a server with `--json` and waits until it is ready. Fails with its output if it exits first. */
export async function serve<Ready = { url: string }>(
  args: readonly string[],
  options: Options = {},
): Promise<Server<Ready>> {
  const endOfOptions = args.includes('--') ? args.indexOf('--') : args.length;
  const { printed, ...server } = start(args.toSpliced(endOfOptions, 0, '--json'), options);
  return { ...server, ready: JSON.parse(await printed('stdout', READY_LINE)) as Ready };
}

function start(args: readonly string[], { env, executable, ...rest }: Options & { stdin?: string }): Started {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('POSTERN_'));
  // A command without `--dir` must not touch the developer's own data folder.
  const folders = { POSTERN_DIR: tempFolder(), XDG_DATA_HOME: tempFolder() };
  const options = { ...rest, env: { ...Object.fromEntries(inherited), ...folders, ...env } };
  return executable
    ? startProcess(executable, args, options)
    : startProcess(process.execPath, [BUILT_BINARY, ...args], options);
}
