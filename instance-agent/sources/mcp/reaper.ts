import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';

/** Remembers the last line that it read. When its input ends, which the agent's death causes, it kills those groups. */
const SCRIPT = `
  while read -r line; do groups=$line; done
  [ -n "$groups" ] || exit 0
  for group in $groups; do kill -s TERM -- "-$group"; done
  sleep 2
  for group in $groups; do kill -s KILL -- "-$group"; done`;

/** Sees to it that the process groups of wrapped servers end even when the agent is killed outright. */
export class Reaper {
  readonly #groups = new Set<number>();
  #shell: ChildProcessByStdio<Writable, null, null> | undefined;

  watch(group: number): void {
    this.#groups.add(group);
    this.#tell();
  }

  forget(group: number): void {
    this.#groups.delete(group);
    this.#tell();
  }

  #tell(): void {
    if (!this.#shell) {
      const shell = spawn('/bin/sh', ['-c', SCRIPT], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
      const lost = (): void => void (this.#shell = undefined);
      shell.once('exit', lost).once('error', lost).unref();
      // Without a free file descriptor there is no pipe, and the next change tries again.
      if (!shell.stdin) return;
      (shell.stdin as Socket).on('error', () => {}).unref();
      this.#shell = shell;
    }
    this.#shell.stdin.write(`${[...this.#groups].join(' ')}\n`);
  }
}
