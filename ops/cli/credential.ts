import { type Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { CREDENTIAL_NAME, CREDENTIAL_NAME_RULE } from '../../instance-agent/credentials/names.ts';
import { command, group } from './command.ts';

const load = () => import('../commands/credential.ts');

const FOR = ['--for <email>', 'the person whose own it is (default: the instance)'] as const;

function credentialName(text: string): string {
  if (CREDENTIAL_NAME.test(text)) return text;
  throw new InvalidArgumentError(CREDENTIAL_NAME_RULE);
}

export function declareCredential(program: Command): void {
  const credential = group(program, 'credential', 'Keep the secrets that sources use', 'postern credential list');

  command(
    credential,
    'set',
    "Store a secret read from stdin: a person's ${credential.NAME}, or the instance's ${input:NAME}",
    'postern credential set wiki --for ada@example.com < token.txt',
  )
    .argument('<name>', 'the name that the config uses', credentialName)
    .option(...FOR)
    .action(async (name, options) => (await load()).setCredential(name, options));

  command(credential, 'list', 'List what is stored, without the secrets', 'postern credential list').action(
    async (options) => (await load()).listCredentials(options),
  );

  command(credential, 'remove', 'Erase a secret', 'postern credential remove wiki --for ada@example.com')
    .argument('<name>', 'the name that the config uses', credentialName)
    .option(...FOR)
    .action(async (name, options) => (await load()).removeCredential(name, options));
}
