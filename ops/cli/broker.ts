import { type Command, Option } from '@commander-js/extra-typings';
import { DEFAULT_PORT } from '../../contracts/addresses.ts';
import { command, group } from './command.ts';
import { logLevel, port, publicUrl } from './servers.ts';

const database = () =>
  new Option('--database <url>', "the broker's own PostgreSQL database (default: SQLite in the data folder)");

export function declareBroker(program: Command): void {
  const example = 'postern broker start --gateway https://gateway.example.com --public-url https://login.example.com';
  const broker = group(program, 'broker', 'Run the OAuth broker apart from the gateway', example);
  const load = () => import('../commands/broker.ts');

  command(broker, 'start', 'Serve sign-in, consent and the OAuth endpoints', example)
    .requiredOption('--gateway <url>', "the gateway's public URL", publicUrl)
    .requiredOption('--public-url <url>', 'where browsers, clients and the gateway reach the broker', publicUrl)
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .addOption(port().default(DEFAULT_PORT + 1))
    .addOption(database())
    .addOption(logLevel().default('info' as const))
    .action(async (options) => (await load()).brokerStart(options));

  const keys = group(broker, 'keys', "Manage a separate broker's signing keys", 'postern broker keys rotate');
  command(keys, 'list', 'List the keys', 'postern broker keys list')
    .addOption(database())
    .action(async (options) => (await load()).listBrokerKeys(options));
  command(keys, 'rotate', 'Replace the keys, without failing a call', 'postern broker keys rotate')
    .option('--compromised', 'retire the old keys at once; clients then have to refresh')
    .addOption(database())
    .action(async (options) => (await load()).rotateBrokerKeys(options));
}
