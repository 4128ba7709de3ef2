import { Argument, type Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { command, group, integer } from './command.ts';
import { allowHttp, config, httpUrl, keyPrefix } from './servers.ts';

const load = () => import('../commands/service.ts');

function unitName(text: string): string {
  if (/^\w[\w.-]{0,99}$/.test(text)) return text;
  throw new InvalidArgumentError('Use up to 100 letters, digits, dots, - and _.');
}

function serviceCommand<Usage extends string>(parent: Command, usage: Usage, summary: string, example: string) {
  return command(parent, usage, summary, example)
    .addArgument(
      new Argument('[service]', 'which one, if the folder holds both').choices(['agent', 'gateway'] as const),
    )
    .option('--unit <name>', "the service's name (default: postern-agent or postern-gateway)", unitName)
    .option('--per-user', "a user's service even for root, who otherwise gets one of the system");
}

export function declareService(program: Command): void {
  const service = group(program, 'service', 'Keep Postern running under systemd or launchd', 'postern service install');

  serviceCommand(service, 'install', 'Start it now and at boot', 'postern service install --config postern.json')
    .option('--print', 'show the unit, and change nothing')
    .addOption(config())
    .option('--join <url>', "agent: join with this link or gateway's URL first, unless that has been done", httpUrl)
    .addOption(allowHttp())
    .option('--host <host>', 'gateway: the address to listen on')
    .option('--port <port>', 'gateway: the port to listen on', integer(1, 65_535))
    .option('--database <url>', 'gateway: a PostgreSQL database, kept out of the unit')
    .option('--redis <url>', 'gateway: the Redis that joins replicas, kept out of the unit')
    .option('--redis-prefix <prefix>', 'gateway: starts every key, so that fleets can share a Redis', keyPrefix)
    .action(async (kind, options) => (await load()).installService(kind, options));

  serviceCommand(service, 'uninstall', 'Stop it and remove its unit', 'postern service uninstall').action(
    async (kind, options) => (await load()).uninstallService(kind, options),
  );
}
