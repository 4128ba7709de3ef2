import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseExact, stringifyExact } from '../../../contracts/exact-json.ts';
import { describeError, Failure } from '../../../contracts/failure.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import { idAtEdge, MAX_RESULT_DEPTH, nestsDeeperThan } from '../../../contracts/json-text.ts';
import { readLines } from '../../../relay/lines.ts';
import type { Reaper } from './reaper.ts';
import type { Wire, WireListener } from './wire.ts';

/** What a child inherits: what any program needs, and how to reach the network. The agent's secrets are not among it. */
const INHERITED =
  /^(HOME|LOGNAME|PATH|SHELL|TERM|USER|LANG|LC_\w+|TZ|TMPDIR|DOCKER_HOST|(https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/i;

const KEPT_LINES = 20;
const KEPT_LINE_BYTES = 2048;

/** A child gets this long to end after its input closes, and as long again after SIGTERM. */
const GRACE_MS = 1000;

/** What a dying child wrote last may be read a moment after its exit is reported. */
const LAST_WORDS_MS = 50;

export interface Command {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string | undefined;
}

/** A program that prints without a newline leaves its text in front of the next message. */
function messageIn(line: string): unknown {
  for (const start of new Set([0, line.search(/\{\s*"(jsonrpc|id|result|error|method)"/)])) {
    try {
      return parseExact(start > 0 ? line.slice(start) : line);
    } catch {}
  }
  return undefined;
}

/** Starts a server in a process group of its own, so that whatever it starts in turn ends with it. */
export function openStdioWire(command: Command, listener: WireListener, reaper: Reaper, maxBytes: number): Wire {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const env = { ...Object.fromEntries(inherited), ...command.env };
  const child = spawn(command.command, command.args, { cwd: command.cwd, env, detached: true });
  child.on('error', () => {});
  const { pid, stdin } = child;
  if (!child.stdout) throw new Failure('The agent has no file descriptors left to start it with. Raise its limit.');
  if (pid !== undefined) reaper.watch(pid);

  const lastLines: string[] = [];
  const keep = (line: string): void => {
    if (line.trim() && lastLines.push(line.slice(0, KEPT_LINE_BYTES)) > KEPT_LINES) lastLines.shift();
  };
  readLines(child.stderr, { maxBytes: KEPT_LINE_BYTES, onLine: keep, onOverlong: keep });
  readLines(child.stdout, {
    maxBytes,
    onOverlong: (head, tail) => listener.onOversized(idAtEdge(head, tail)),
    onLine(line) {
      if (line.length > 2 * MAX_RESULT_DEPTH && nestsDeeperThan(line, MAX_RESULT_DEPTH))
        return listener.onOversized(idAtEdge(line.slice(0, 512), line.slice(-512)));
      const message = messageIn(line);
      if (isJsonObject(message) && message.jsonrpc === '2.0') listener.onMessage(message);
      else keep(line);
    },
  });
  stdin.on('error', () => {});

  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (pid !== undefined) process.kill(-pid, signal);
    } catch {
      // The group has already ended.
    }
  };
  const ended = new Promise<string>((resolve) => {
    child.once('error', (error: NodeJS.ErrnoException) => {
      const missing = `"${command.command}" was not found, or the folder ${command.cwd ?? '.'} is missing. Give the program's full path.`;
      resolve(error.code === 'ENOENT' ? missing : describeError(error));
    });
    child.once('exit', (code, signal) =>
      resolve(signal ? `It was ended by ${signal}.` : `It exited with status ${code}.`),
    );
  }).then(async (cause) => {
    signalGroup('SIGKILL');
    if (pid !== undefined) reaper.forget(pid);
    await sleep(LAST_WORDS_MS);
    listener.onClose(lastLines.length > 0 ? `${cause} Its last output:\n${lastLines.join('\n')}` : cause);
  });

  let unsent = '';
  const flush = (): void => {
    if (unsent !== '') stdin.write(unsent);
    unsent = '';
  };

  return {
    send(message) {
      // Requests of one turn go out in one write.
      if (unsent === '') setImmediate(flush);
      unsent += `${stringifyExact(message)}\n`;
    },
    async close() {
      flush();
      stdin.end();
      const timers = [setTimeout(signalGroup, GRACE_MS, 'SIGTERM'), setTimeout(signalGroup, 2 * GRACE_MS, 'SIGKILL')];
      await ended;
      timers.forEach(clearTimeout);
    },
  };
}
