import { Argument, type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { LOCAL_ROLES } from '../../contracts/roles.ts';
import { sourceName } from '../../contracts/source-name.ts';
import { command, durationMs, group } from './command.ts';

const load = () => import('../commands/people.ts');

function personName(text: string): string {
  if (/^\P{Cc}{1,100}$/u.test(text.trim())) return text.trim();
  throw new InvalidArgumentError('Give a name of 1 to 100 characters, on one line.');
}

const sources = () =>
  new Option(
    '--sources <names>',
    'the sources they may reach, as a,b; "default" is all for editors and managers, and none for viewers',
  ).argParser((text) => (text === 'default' ? text : text.split(',').map(sourceName).filter(Boolean)));

const expires = () =>
  new Option('--expires <duration>', 'end their access after this long, such as 30d, or "never"').argParser((text) =>
    text === 'never' ? text : durationMs(text),
  );

export function declarePeople(program: Command): void {
  const people = group(program, 'people', 'Manage who may use this instance', 'postern people list');

  command(
    people,
    'add <email>',
    'Add someone who has an account on the gateway',
    'postern people add ada@example.com --name Ada --role editor',
  )
    .requiredOption('--name <name>', 'the name under which the journal records them', personName)
    .addOption(new Option('--role <role>', 'their role here').choices(LOCAL_ROLES).makeOptionMandatory())
    .addOption(sources())
    .addOption(expires())
    .action(async (email, options) => (await load()).addPerson(email, options));

  command(people, 'list', 'List the people', 'postern people list').action(async (options) =>
    (await load()).listPeople(options),
  );

  command(
    people,
    'set-role <email>',
    "Change someone's access",
    'postern people set-role ada@example.com viewer --sources files',
  )
    .addArgument(new Argument('[role]', 'their new role').choices(LOCAL_ROLES))
    .addOption(new Option('--role <role>', 'the same, as an option').choices(LOCAL_ROLES))
    .addOption(sources())
    .addOption(expires())
    .action(async (email, role, options, self) => {
      if ([role, options.role, options.sources, options.expires].every((given) => given === undefined)) {
        self.error('error: give a role, --sources or --expires');
      }
      await (await load()).changePerson(email, { ...options, role: role ?? options.role });
    });

  command(
    people,
    'remove <email>',
    "End someone's access. Their history stays",
    'postern people remove ada@example.com',
  ).action(async (email, options) => (await load()).removePerson(email, options));
}
