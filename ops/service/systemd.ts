import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { describeError } from '../../contracts/failure.ts';
import { control, type Domain, type ServiceManager } from './definition.ts';

/** One word of a unit file, where `\` starts an escape and `%` a specifier. */
function quote(word: string): string {
  const escaped = word
    .replaceAll(/["\\]/g, '\\$&')
    .replaceAll('%', '%%')
    .replaceAll(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `"${escaped}"`;
}

export function systemd(name: string, domain: Domain): ServiceManager {
  const unit = `${name}.service`;
  const system = domain === 'system';
  const flags = system ? [] : ['--user'];
  const systemctl = (...args: string[]) => control('systemctl', ...flags, ...args);
  const userFolder = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user');

  return {
    file: join(system ? '/etc/systemd/system' : userFolder, unit),
    logHint: () => ['journalctl', ...flags, '-u', name].join(' '),
    render: ({ description, command, env }) =>
      [
        '# Written by "postern service install", which replaces it when run again.',
        '[Unit]',
        `Description=${description}`,
        ...(system ? ['Wants=network-online.target', 'After=network-online.target'] : []),
        'StartLimitIntervalSec=0',
        '',
        '[Service]',
        // Only a unit that names its user is given HOME.
        ...(system ? ['User=root'] : []),
        ...Object.entries(env).map(([variable, value]) => `Environment=${quote(`${variable}=${value}`)}`),
        // The colon keeps systemd from expanding `$`.
        `ExecStart=:${command.map(quote).join(' ')}`,
        'Restart=always',
        'RestartSec=2',
        // Only Postern is told to stop, so wrapped servers live until their calls have drained.
        'KillMode=mixed',
        '',
        '[Install]',
        `WantedBy=${system ? 'multi-user.target' : 'default.target'}`,
        '',
      ].join('\n'),
    passes: (text, word) => text.includes(quote(word)),
    async enable() {
      await systemctl('daemon-reload');
      await systemctl('enable', unit);
      await systemctl('restart', unit);
      if (system) return [];
      const { username } = userInfo();
      return control('loginctl', 'enable-linger', username).then(
        () => [],
        (error: unknown) => [
          `It will stop when you log out, until you run "sudo loginctl enable-linger ${username}". ${describeError(error)}`,
        ],
      );
    },
    disable: () => systemctl('disable', '--now', unit),
  };
}
