import type { MemberOffer } from '../../contracts/agent-asks.ts';
import { Failure } from '../../contracts/failure.ts';
import type { LocalRole } from '../../contracts/roles.ts';
import type { AskGateway } from '../../instance-agent/link/ask.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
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

function sourcesOf({ role, sources }: MemberOffer): string {
  return sources?.join(', ') || (sources || role === 'viewer' ? 'none' : 'all');
}

function describe(member: MemberOffer): string {
  return `${member.name}: role ${member.role}, sources ${sourcesOf(member)}, expires ${timeOrNever(member.expiresAt)}.`;
}

/** Says where the access that was given reaches less than was probably meant. */
async function cautionsOn(dir: string, { role, sources }: MemberOffer): Promise<string[]> {
  if (sources === null) return role === 'viewer' ? ['A viewer reaches only the sources named with --sources.'] : [];
  // The change has been made, so this must not fail the command.
  const known = await commandInstance(dir, 'sources.names', {}).catch(() => null);
  if (known === null) return [];
  return sources
    .filter((name) => !known.includes(name))
    .map((name) => `There is no source "${name}" at present. The agent has: ${known.join(', ') || 'none'}.`);
}

/** Loaded on demand, since most of these commands stay on this machine. */
function gatewayOf(dir: string): AskGateway {
  return async (name, params) => (await import('./people-gateway.ts')).gatewayOf(dir)(name, params);
}

type NewcomerOptions = AccessOptions & { name: string; role: LocalRole };

function offerOf(options: NewcomerOptions): MemberOffer {
  const { sources = null, expiresAt = null } = accessOf(options);
  return { name: options.name, role: options.role, sources, expiresAt };
}

export async function addPerson(login: string, options: NewcomerOptions): Promise<void> {
  const dir = instanceFolder(options);
  const { accountId } = await gatewayOf(dir)('findAccount', { login });
  if (accountId === null) {
    throw new Failure(
      `The gateway has no account for ${login}. Send them a link from "postern people invite", ` +
        'or have its operator make one with "postern gateway director add".',
    );
  }
  const added = await commandInstance(dir, 'people.add', { ...offerOf(options), email: login.trim(), accountId });
  print(options, added, `Added ${describe(added)}`, ...(await cautionsOn(dir, added)));
}

export async function invitePerson(options: NewcomerOptions): Promise<void> {
  const dir = instanceFolder(options);
  const offer = offerOf(options);
  const { inviteUrl, ...link } = await gatewayOf(dir)('invite', offer);
  const invitation = await commandInstance(dir, 'people.invite', { ...offer, ...link });
  print(
    options,
    { ...invitation, inviteUrl },
    `Invited ${describe(invitation)}`,
    ...(await cautionsOn(dir, invitation)),
    `Whoever opens this link first gets that access. It works until ${timeOrNever(link.linkExpiresAt)}.`,
    '',
    `  ${inviteUrl}`,
  );
}

export async function listPeople(options: CommonOptions): Promise<void> {
  const people = await commandInstance(instanceFolder(options), 'people.list', {});
  printTable(
    options,
    people,
    {
      NAME: ({ name }) => name,
      LOGIN: (row) => ('email' in row ? (row.email ?? '') : `(invited until ${timeOrNever(row.linkExpiresAt)})`),
      ROLE: ({ role }) => role,
      SOURCES: sourcesOf,
      EXPIRES: ({ expiresAt }) => timeOrNever(expiresAt),
      ID: ({ id }) => id,
    },
    'Nobody is here yet.',
  );
}

export async function changePerson(person: string, options: AccessOptions): Promise<void> {
  const dir = instanceFolder(options);
  const changed = await commandInstance(dir, 'people.change', { person, ...accessOf(options) });
  print(options, changed, describe(changed), ...(await cautionsOn(dir, changed)));
}

export async function removePerson(person: string, options: CommonOptions): Promise<void> {
  const dir = instanceFolder(options);
  const removed = await commandInstance(dir, 'people.remove', { person });
  if ('accountId' in removed) return print(options, removed, `Removed ${removed.name}.`);
  const caveats = await gatewayOf(dir)('invitations', { closed: [removed.id] }).then(
    () => [],
    () => ['The gateway will be told when the agent next reaches it. Until then the link opens, but adds nobody.'],
  );
  print(options, removed, `Withdrew the invitation for ${removed.name}.`, ...caveats);
}
