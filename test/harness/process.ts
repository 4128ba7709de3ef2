import { spawn, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { onCleanUp } from './scratch.ts';

/** A process that is not ready by then is taken for hung. Below the test timeout, so that its output is shown. */
const READY_TIMEOUT_MS = 45_000;

export interface Exit {
  /** Null if a signal ended the process. */
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface ProcessOptions extends Pick<SpawnOptionsWithoutStdio, 'cwd' | 'env' | 'uid' | 'gid'> {
  /** All of the process's input. */
  stdin?: string;
  /** What `cleanUp` sends. SIGKILL by default. */
  cleanUpSignal?: NodeJS.Signals;
}

export interface Started {
  readonly pid: number;
  readonly exited: Promise<Exit>;
  stdout(this: void): string;
  stderr(this: void): string;
  /** Sends SIGTERM by default. Resolves at exit. */
  kill(this: void, signal?: NodeJS.Signals): Promise<Exit>;
  /** Resolves with the first match in a stream. Fails, showing the output, if the process exits or hangs first. */
  printed(this: void, stream: 'stdout' | 'stderr', pattern: RegExp): Promise<string>;
  /** Resolves once the process has exited and its output is complete. */
  readonly finished: Promise<Exit>;
}

/** Starts a process that `cleanUp` will end, and records its output. */
export function startProcess(command: string, args: readonly string[], options: ProcessOptions = {}): Started {
  const { stdin, cleanUpSignal = 'SIGKILL', ...spawnOptions } = options;
  const child = spawn(command, args, spawnOptions);
  const output = { stdout: '', stderr: '' };
  child.on('error', (error) => (output.stderr += `${error.message}\n`));
  if (child.pid === undefined) throw new Error(`Could not start ${command}. Check that it exists and is executable.`);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => (output[stream] += text));
  }
  // A process may exit without reading its input.
  child.stdin.on('error', () => {}).end(stdin);

  const after = (event: 'exit' | 'close') =>
    new Promise<Exit>((resolve) =>
      child.once(event, (code: Exit['code'], signal: Exit['signal']) => resolve({ code, signal })),
    );
  const exited = after('exit');
  const finished = after('close');
  const kill = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  void exited.then(onCleanUp(() => kill(cleanUpSignal)));

  const printed: Started['printed'] = (stream, pattern) =>
    new Promise((resolve, reject) => {
      const fail = (what: string) => {
        clearTimeout(timer);
        reject(new Error(`${[command, ...args].join(' ')} ${what}:\n${output.stderr}${output.stdout}`));
      };
      const look = () => {
        const match = pattern.exec(output[stream]);
        if (!match) return;
        clearTimeout(timer);
        child[stream].off('data', look);
        resolve(match[0]);
      };
      const timer = setTimeout(() => {
        fail(`has not printed ${pattern} in ${READY_TIMEOUT_MS} ms`);
        void kill(cleanUpSignal);
      }, READY_TIMEOUT_MS);
      void finished.then(({ code, signal }) => fail(`ended with ${signal ?? code} before printing ${pattern}`));
      child[stream].on('data', look);
      look();
    });

  return { pid: child.pid, exited, finished, kill, printed, stdout: () => output.stdout, stderr: () => output.stderr };
}

/** Runs a command that must succeed, and returns its standard output. */
export async function outputOf(command: string, args: readonly string[], options?: ProcessOptions): Promise<string> {
  const { finished, stdout, stderr } = startProcess(command, args, options);
  const { code, signal } = await finished;
  if (code !== 0)
    throw new Error(`${[command, ...args].join(' ')} ended with ${signal ?? code}:\n${stderr()}${stdout()}`);
  return stdout();
}
