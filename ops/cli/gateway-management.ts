import { Argument, type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { parseDuration } from '../../contracts/duration.ts';
import { describeError } from '../../contracts/failure.ts';
import { PLATFORM_ROLES } from '../../contracts/roles.ts';
import { parseScopes } from '../../contracts/scopes.ts';
import { command, durationMs, group, integer, parsedBy } from './command.ts';

const directors = () => import('../commands/gateway-directors.ts');
const signIn = () => import('../commands/gateway-sign-in.ts');
const instances = () => import('../commands/gateway-instances.ts');
const tokens = () => import('../commands/gateway-tokens.ts');

const DEFAULT_SCOPE = 'read write';
const DEFAULT_TTL = '30d';

/** Declares the commands that work on the gateway's store, whether or not a replica is running. */
export function declareGatewayManagement(gateway: Command): void {
  declareDirectors(group(gateway, 'director', 'Manage accounts', 'postern gateway director list'));
  declareInstances(
    group(gateway, 'instance', 'Manage instances and their join links', 'postern gateway instance list'),
  );
  declareTokens(group(gateway, 'token', 'Manage bearer tokens', 'postern gateway token list'));
  declareKeys(group(gateway, 'keys', 'Manage signing keys', 'postern gateway keys rotate'));
  command(
    gateway,
    'move',
    "Copy a stopped gateway's SQLite store into PostgreSQL",
    'postern gateway move --to postgres://postern@db.example.com/postern',
  )
    .requiredOption('--to <url>', 'an empty PostgreSQL database')
    .action(async (options) => (await import('../commands/gateway-move.ts')).gatewayMove(options));
  storeCommand(gateway, 'metrics-token', 'Print the bearer token of /metrics', 'metrics-token').action(
    async (options) => (await import('../commands/gateway-metrics.ts')).printMetricsToken(options),
  );
}

function declareKeys(parent: Command): void {
  const keys = () => import('../commands/keys.ts');
  storeCommand(parent, 'list', 'List the keys that sign or verify', 'list').action(async (options) =>
    (await keys()).listGatewayKeys(options),
  );

  storeCommand(parent, 'rotate', 'Bring in new keys, with no call failing', 'rotate')
    .addOption(
      new Option('--purpose <purpose>', 'only this kind of key (default: both)').choices([
        'access',
        'assertion',
      ] as const),
    )
    .option('--compromised', 'retire the old keys at once; clients refresh their tokens and agents reconnect')
    .action(async (options) => (await keys()).rotateGatewayKeys(options));
}

function storeCommand<Usage extends string>(parent: Command, usage: Usage, summary: string, example: string) {
  const words = parent.name() === 'gateway' ? 'gateway' : `gateway ${parent.name()}`;
  return command(parent, usage, summary, `postern ${words} ${example}`).option(
    '--database <url>',
    "the gateway's PostgreSQL database (default: SQLite in the data folder)",
  );
}

function declareDirectors(parent: Command): void {
  storeCommand(parent, 'add <email>', 'Make an account', 'add ada@example.com --name "Ada Lovelace"')
    .requiredOption('--name <name>', 'the name that others see')
    .addOption(new Option('--role <role>', 'the platform role').choices(PLATFORM_ROLES).default('director' as const))
    .action(async (email, options) => (await directors()).addDirector(email, options));

  storeCommand(
    parent,
    'invite <email>',
    "Make a link that resets an account's password",
    'invite ada@example.com',
  ).action(async (email, options) => (await signIn()).inviteDirector(email, options));

  const identityCommand = (verb: 'link' | 'unlink', summary: string) =>
    storeCommand(
      parent,
      `${verb} <email>`,
      summary,
      `${verb} ada@example.com --issuer https://id.example.com --subject 4711`,
    )
      .requiredOption('--issuer <url>', 'the issuer, exactly as in gateway.json')
      .requiredOption('--subject <sub>', 'the "sub" claim of their ID tokens');

  identityCommand('link', 'Let an account sign in through an issuer').action(async (email, options) =>
    (await signIn()).linkDirector(email, options),
  );

  identityCommand('unlink', 'Undo a link, and sign the account out').action(async (email, options) =>
    (await signIn()).unlinkDirector(email, options),
  );

  storeCommand(parent, 'list', 'List accounts', 'list').action(async (options) =>
    (await directors()).listDirectors(options),
  );

  storeCommand(parent, 'set-role <email>', "Change an account's platform role", 'set-role ada@example.com admin')
    .addArgument(new Argument('<role>', 'the platform role').choices(PLATFORM_ROLES))
    .action(async (email, role, options) => (await directors()).setDirectorRole(email, role, options));

  storeCommand(parent, 'disable <email>', 'Lock an account out, and void its tokens', 'disable ada@example.com').action(
    async (email, options) => (await directors()).disableDirector(email, options),
  );

  storeCommand(parent, 'enable <email>', 'Let a disabled account back in', 'enable ada@example.com').action(
    async (email, options) => (await directors()).enableDirector(email, options),
  );

  storeCommand(parent, 'sign-out <email>', "Void all of an account's tokens", 'sign-out ada@example.com').action(
    async (email, options) => (await directors()).signOutDirector(email, options),
  );

  storeCommand(
    parent,
    'entitle <email>',
    "Change an account's limits, or with no option show them",
    'entitle ada@example.com --expires 30d --max-instances 3',
  )
    .option(
      '--expires <duration>',
      'how long from now their instances are served, or "never"',
      orWord('never', durationMs),
    )
    .option(
      '--max-instances <count>',
      'how many instances they may own, or "unlimited"',
      orWord('unlimited', integer(0)),
    )
    .option('--calls-per-second <count>', 'their rate limit, or "default"', orWord('default', integer(1)))
    .action(async (email, options) => (await directors()).entitleDirector(email, options));
}

function declareInstances(parent: Command): void {
  storeCommand(parent, 'add <name>', 'Make an instance and its join link', 'add notes --director ada@example.com')
    .requiredOption('--director <email>', 'its owner, who becomes the first manager')
    .action(async (name, options) => (await instances()).addInstance(name, options));

  storeCommand(parent, 'list', 'List instances', 'list').action(async (options) =>
    (await instances()).listInstances(options),
  );

  storeCommand(parent, 'rejoin <name>', 'Make a new join link, for a lost key or a new machine', 'rejoin notes').action(
    async (name, options) => (await instances()).rejoinInstance(name, options),
  );

  storeCommand(parent, 'remove <name>', 'Remove an instance and the tokens bound to it', 'remove notes').action(
    async (name, options) => (await instances()).removeInstance(name, options),
  );
}

function declareTokens(parent: Command): void {
  storeCommand(
    parent,
    'create',
    'Make a bearer token',
    'create --director ada@example.com --instance notes --scope read',
  )
    .requiredOption('--director <email>', 'whom it acts as')
    .option('--instance <name>', 'the one instance where it works (default: any of which they are a member)')
    .addOption(
      new Option('--scope <scopes>', 'any of read, write, read:<source>, write:<source>, manage, diagnose')
        .argParser(parsedBy(parseScopes))
        .default(parseScopes(DEFAULT_SCOPE), `"${DEFAULT_SCOPE}"`),
    )
    .addOption(
      new Option('--ttl <duration>', 'how long it works')
        .argParser(durationMs)
        .default(parseDuration(DEFAULT_TTL), DEFAULT_TTL),
    )
    .action(async (options) => (await tokens()).createToken(options));

  storeCommand(parent, 'list', 'List tokens, without their secrets', 'list --director ada@example.com')
    .option('--director <email>', "only this account's")
    .action(async (options) => (await tokens()).listTokens(options));

  storeCommand(parent, 'revoke <id>', 'Stop a token from working', 'revoke tok_5f1c09a7be3d42e86b10').action(
    async (id, options) => (await tokens()).revokeToken(id, options),
  );
}

/** Also accepts the word that lifts a limit. It stays a word, because Commander turns a parsed `null` into ''. */
function orWord<Word extends string>(word: Word, parse: (text: string) => number): (text: string) => number | Word {
  return (text) => {
    try {
      return text === word ? word : parse(text);
    } catch (error) {
      throw new InvalidArgumentError(`${describeError(error)} Or write "${word}".`);
    }
  };
}
