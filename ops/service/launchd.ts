import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import plist from 'plist';
import { z } from 'zod';
import { control, type Domain, type ServiceManager } from './definition.ts';

const Job = z.object({ ProgramArguments: z.array(z.string()) });

export function launchd(name: string, domain: Domain): ServiceManager {
  const system = domain === 'system';
  const target = system ? 'system' : `gui/${userInfo().uid}`;
  const file = join(system ? '/Library/LaunchDaemons' : join(homedir(), 'Library', 'LaunchAgents'), `${name}.plist`);

  /** launchd refuses both to load a job twice and to unload one that it does not have. */
  async function unload(): Promise<void> {
    const loaded = await control('launchctl', 'print', `${target}/${name}`).then(
      () => true,
      () => false,
    );
    if (loaded) await control('launchctl', 'bootout', target, file);
  }

  return {
    file,
    logHint: ({ logFile }) => logFile,
    render: ({ command, env, logFile }) =>
      `${plist.build({
        Label: name,
        ProgramArguments: command,
        EnvironmentVariables: env,
        RunAtLoad: true,
        KeepAlive: true,
        StandardOutPath: logFile,
        StandardErrorPath: logFile,
      })}\n`,
    passes: (text, word) => Job.safeParse(plist.parse(text)).data?.ProgramArguments.includes(word) ?? false,
    async enable() {
      await unload();
      await control('launchctl', 'bootstrap', target, file);
      return [];
    },
    disable: unload,
  };
}
