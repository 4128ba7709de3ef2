import { z } from 'zod';
import { Member } from '../../contracts/access.ts';
import { Invitation } from '../people/invitations.ts';
import { cliAuthor, command } from './command.ts';

const Person = z.object({ person: z.string() });
const access = Member.pick({ role: true, sources: true, expiresAt: true });

export const PEOPLE_COMMANDS = {
  'people.add': command(Member.omit({ id: true }).extend({ email: z.string() }), ({ email, ...person }, { instance }) =>
    instance.journal.commit((tx) => ({ ...instance.people.add(tx, cliAuthor(instance), person, email), email })),
  ),
  'people.invite': command(Invitation, (invitation, { instance }) =>
    instance.journal.commit((tx) => instance.invitations.add(tx, cliAuthor(instance), invitation)),
  ),
  'people.list': command(z.object({}), (_, { instance: { people, invitations } }) => [
    ...people.list().map((member) => ({ ...member, email: people.emailOf(member.id) ?? null })),
    ...invitations.open(),
  ]),
  'people.change': command(Person.extend(access.partial().shape), ({ person, ...changes }, { instance }) =>
    instance.journal.commit((tx) =>
      instance.people.change(tx, cliAuthor(instance), instance.people.named(person), changes),
    ),
  ),
  'people.remove': command(Person, ({ person }, { instance }) =>
    instance.journal.commit((tx) => {
      // Someone who is here under that email or username comes before an invitation under that name.
      const isMember = instance.people.find(person) !== undefined;
      const invitation = isMember ? undefined : instance.invitations.named(person);
      if (invitation) {
        instance.invitations.withdraw(tx, cliAuthor(instance), invitation);
        return invitation;
      }
      const member = instance.people.named(person);
      instance.people.remove(tx, cliAuthor(instance), member);
      return member;
    }),
  ),
};
