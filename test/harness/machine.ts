import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { startProcess, type Started } from './process.ts';
import { tempFolder } from './scratch.ts';

/** A home folder of its own, where services are per user and the programs that would change the system only record. */
export class Machine {
  readonly home = tempFolder();
  readonly env: Record<string, string>;
  readonly #bin = join(this.home, 'bin');
  readonly #record = join(this.home, 'calls');

  constructor(env: Record<string, string> = {}) {
    mkdirSync(this.#bin);
    for (const name of ['systemctl', 'loginctl', 'launchctl', 'apt-get']) {
      this.provide(name, `echo "${name} $*" >> '${this.#record}'`);
    }
    this.env = {
      HOME: this.home,
      XDG_CONFIG_HOME: join(this.home, '.config'),
      PATH: [this.#bin, process.env.PATH].join(delimiter),
      POSTERN_PER_USER: '1',
      ...env,
    };
  }

  /** Puts a shell script on its PATH. */
  provide(name: string, script: string): void {
    writeFileSync(join(this.#bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  get calls(): string[] {
    return existsSync(this.#record) ? readFileSync(this.#record, 'utf8').trimEnd().split('\n') : [];
  }

  unitFile(name: string): string {
    return join(this.home, '.config/systemd/user', `${name}.service`);
  }

  /** Does systemd's part: runs the unit's command with the unit's environment and nothing else. */
  startUnit(name: string): Started {
    const unit = readFileSync(this.unitFile(name), 'utf8');
    const wordsOf = (key: string) =>
      [...unit.matchAll(new RegExp(`^${key}=(.*)$`, 'gm'))]
        .flatMap(([, line = '']) => line.match(/"(?:[^"\\]|\\.)*"/g) ?? [])
        .map((word) => (JSON.parse(word) as string).replaceAll('%%', '%'));
    const [command = '', ...args] = wordsOf('ExecStart');
    const env = Object.fromEntries(wordsOf('Environment').map((pair) => pair.split(/=(.*)/s, 2) as [string, string]));
    return startProcess(command, args, { cwd: '/', env: { HOME: this.home, ...env } });
  }
}
