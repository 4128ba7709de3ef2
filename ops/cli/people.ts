import { Argument, type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { LOCAL_ROLES } from '../../contracts/roles.ts';
import { sourceName } from '../../contracts/source-name.ts';
import { command, durationMs, group } from './command.ts';

const load = () => import('../commands/people.ts');

function personName(text: string): string {
  if (/^\P{Cc}{1,100}$/u.test(text.trim())) return text.trim();
  throw new InvalidArgumentError('Give a name of 1 to 100 characters, on one line.');
}

const name = () =>
  new Option('--name <name>', 'the name under which the journal records them')
    .argParser(personName)
    .makeOptionMandatory();

const firstRole = () => new Option('--role <role>', 'their role here').choices(LOCAL_ROLES).makeOptionMandatory();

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
    'add <login>',
    'Add someone who has an account on the gateway, by email or username',
    'postern people add ada@example.com --name Ada --role editor',
  )
    .addOption(name())
    .addOption(firstRole())
    .addOption(sources())
    .addOption(expires())
    .action(async (login, options) => (await load()).addPerson(login, options));

  command(people, 'invite', 'Make a link that adds whoever opens it', 'postern people invite --name Bo --role editor')
    .addOption(name())
    .addOption(firstRole())
    .addOption(sources())
    .addOption(expires())
    .action(async (options) => (await load()).invitePerson(options));

  command(people, 'list', 'List the people and the open invitations', 'postern people list').action(async (options) =>
    (await load()).listPeople(options),
  );

  command(
    people,
    'set-role <login>',
    "Change someone's access",
    'postern people set-role ada@example.com viewer --sources files',
  )
    .addArgument(new Argument('[role]', 'their new role').choices(LOCAL_ROLES))
    .addOption(new Option('--role <role>', 'the same, as an option').choices(LOCAL_ROLES))
    .addOption(sources())
    .addOption(expires())
    .action(async (login, role, options, self) => {
      if ([role, options.role, options.sources, options.expires].every((given) => given === undefined)) {
        self.error('error: give a role, --sources or --expires');
      }
      await (await load()).changePerson(login, { ...options, role: role ?? options.role });
    });

  command(
    people,
    'remove <login>',
    "End someone's access, or withdraw an invitation by its name or id. History stays",
    'postern people remove ada@example.com',
  ).action(async (login, options) => (await load()).removePerson(login, options));
}
