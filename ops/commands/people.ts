import type { Member } from '../../contracts/access.ts';
import { Failure } from '../../contracts/failure.ts';
import type { LocalRole } from '../../contracts/roles.ts';
import { askDirectly } from '../../instance-agent/link/ask.ts';
import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { Credentials } from '../../relay/agent/credentials.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, printTable, timeOrNever } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

interface AccessOptions extends CommonOptions {
  role?: LocalRole | undefined;
  sources?: string[] | 'default';
  expires?: number | 'never';
}

/** What the options say of access. What they do not mention is undefined. */
function accessOf({ role, sources, expires }: AccessOptions) {
  return {
    role,
    sources: sources === 'default' ? null : sources,
    expiresAt: expires === 'never' ? null : expires && Date.now() + expires,
  };
}

function sourcesOf({ role, sources }: Member): string {
  return sources?.join(', ') || (sources || role === 'viewer' ? 'none' : 'all');
}

function describe(member: Member): string {
  return `${member.name}: role ${member.role}, sources ${sourcesOf(member)}, expires ${timeOrNever(member.expiresAt)}.`;
}

export async function addPerson(
  email: string,
  options: AccessOptions & { name: string; role: LocalRole },
): Promise<void> {
  const dir = instanceFolder(options);
  const ask = askDirectly(new Credentials(readEnrolment(dir), createDispatcher()));
  const { accountId } = await ask('findAccount', { email });
  if (accountId === null) {
    throw new Failure(
      `The gateway has no account for ${email}. Its operator can make one with "postern gateway director add".`,
    );
  }
  const { sources = null, expiresAt = null } = accessOf(options);
  const { name, role } = options;
  const added = await commandInstance(dir, 'people.add', {
    email: email.trim(),
    accountId,
    name,
    role,
    sources,
    expiresAt,
  });
  print(options, added, `Added ${describe(added)}`);
}

export async function listPeople(options: CommonOptions): Promise<void> {
  const people = await commandInstance(instanceFolder(options), 'people.list', {});
  printTable(
    options,
    people,
    {
      NAME: ({ name }) => name,
      EMAIL: ({ email }) => email ?? '',
      ROLE: ({ role }) => role,
      SOURCES: sourcesOf,
      EXPIRES: ({ expiresAt }) => timeOrNever(expiresAt),
      ID: ({ id }) => id,
    },
    'Nobody is here yet.',
  );
}

export async function changePerson(person: string, options: AccessOptions): Promise<void> {
  const changed = await commandInstance(instanceFolder(options), 'people.change', { person, ...accessOf(options) });
  print(options, changed, describe(changed));
}

export async function removePerson(person: string, options: CommonOptions): Promise<void> {
  const removed = await commandInstance(instanceFolder(options), 'people.remove', { person });
  print(options, removed, `Removed ${removed.name}.`);
}
