import { type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { DEFAULT_PORT, DEFAULT_REDIS_PREFIX } from '../../contracts/addresses.ts';
import { LOCAL_ROLES } from '../../contracts/roles.ts';
import { command, group, integer } from './command.ts';

export const logLevel = () =>
  new Option('--log-level <level>', 'how much to log').choices(['debug', 'info', 'warn', 'error'] as const);
export const port = () =>
  new Option('--port <port>', 'the port to listen on; 0 picks a free one')
    .argParser(integer(0, 65_535))
    .default(DEFAULT_PORT);
const rateLimit = () =>
  new Option(
    '--rate-limit <n>',
    'requests a second for each Director, with bursts of four times that (default: 50)',
  ).argParser(integer(1));
export const allowHttp = () => new Option('--allow-http', 'accept a gateway on another host without TLS');
export const config = () => new Option('--config <file>', 'the config file (default: postern.json in the data folder)');

export function httpUrl(text: string): URL {
  const url = URL.parse(text.trim());
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw new InvalidArgumentError('Give a whole URL, starting with https://.');
}

export function publicUrl(text: string): string {
  const { origin, href } = httpUrl(text);
  if (href === `${origin}/`) return origin;
  throw new InvalidArgumentError(`A gateway has a host to itself, so give only scheme, host and port: ${origin}`);
}

export function keyPrefix(text: string): string {
  if (/^[\w.:-]{1,64}$/.test(text)) return text;
  throw new InvalidArgumentError('Use up to 64 letters, digits, dots, colons, - and _.');
}

export function declareDev(program: Command): void {
  const example = 'postern dev -- npx -y @modelcontextprotocol/server-filesystem ~/notes';
  command(
    program,
    'dev [command...]',
    'Run a gateway and an agent on this machine, wrapping the command that follows the options',
    example,
  )
    .passThroughOptions()
    .addOption(port())
    .addOption(config())
    .addOption(rateLimit())
    .addOption(logLevel().default('warn' as const))
    .action(async (wrapped, options) => (await import('../commands/dev.ts')).dev(wrapped, options));
}

export function declareGatewayInit(gateway: Command): void {
  const example = 'postern gateway init --public-url https://gateway.example.com --owner ada@example.com';
  command(gateway, 'init', 'Set up a public gateway, with its owner and a first instance', example)
    .requiredOption('--public-url <url>', 'where clients and agents will reach the gateway', publicUrl)
    .requiredOption('--owner <email>', "the owner's email address")
    .option('--name <name>', "the owner's name (default: the start of the address)")
    .option('--instance <name>', "the first instance's name (default: main)")
    .option('--port <port>', 'the port that the reverse proxy forwards to', integer(1, 65_535), DEFAULT_PORT)
    .option('--database <url>', 'a PostgreSQL database (default: SQLite in the data folder)')
    .addOption(allowHttp())
    .action(async (options) => (await import('../commands/gateway-init.ts')).gatewayInit(options));
}

export function declareGatewayStart(gateway: Command): void {
  command(gateway, 'start', 'Run one replica', 'postern gateway start --public-url https://gateway.example.com')
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .addOption(port())
    .option('--public-url <url>', 'where clients and agents reach the gateway; it is remembered', publicUrl)
    .option('--redis <url>', 'the Redis that joins replicas (default: none, for a single replica)')
    .option(
      '--redis-prefix <prefix>',
      'starts every key, so that fleets can share a Redis',
      keyPrefix,
      DEFAULT_REDIS_PREFIX,
    )
    .option('--database <url>', 'a PostgreSQL database (default: SQLite in the data folder)')
    .addOption(rateLimit())
    .addOption(logLevel().default('info' as const))
    .action(async (options) => (await import('../commands/gateway-start.ts')).gatewayStart(options));
}

export function declareAgent(program: Command): void {
  const agent = group(program, 'agent', 'Join a gateway and serve this machine', 'postern agent start');
  const load = () => import('../commands/agent.ts');

  command(agent, 'join', 'Enrol this machine', 'postern agent join https://gateway.example.com --name notes')
    .argument('<url>', "a join link, or the gateway's URL to sign in through a browser", httpUrl)
    .option('--name <name>', "with a sign-in: the instance's name (default: this machine's)")
    .option('--rejoin', 'with a sign-in: move an instance that you own here, cutting off its present agent')
    .addOption(allowHttp())
    .action(async (url, options) => (await load()).agentJoin(url, options));

  command(agent, 'start', 'Serve the instance', 'postern agent start --config ~/.cursor/mcp.json')
    .addOption(config())
    .option('--join <url>', "join with this link or gateway's URL first, unless that has been done", httpUrl)
    .addOption(allowHttp())
    .addOption(logLevel().default('info' as const))
    .action(async (options) => (await load()).agentStart(options));
}

export function declareStdio(program: Command): void {
  command(
    program,
    'stdio',
    'Serve MCP to a local client, through the running agent',
    'claude mcp add postern -- postern stdio --role editor',
  )
    .option('--as <email>', "the person to act as (default: the instance's owner)")
    .addOption(new Option('--role <role>', 'a role lower than their own').choices(LOCAL_ROLES))
    .addOption(logLevel().default('warn' as const))
    .action(async (options) => (await import('../commands/stdio.ts')).stdio(options));
}
