import type { Member } from '../../contracts/access.ts';
import type { Person } from '../../contracts/console.ts';
import { Failure } from '../../contracts/failure.ts';
import { asManager, type ConsoleContext, type Handlers } from './handler.ts';

const shown = ({ accountId: _, ...person }: Member): Person => person;

function memberWith(id: string, { instance }: ConsoleContext): Member {
  const member = instance.people.list().find((each) => each.id === id);
  if (!member) throw new Failure('This person is no longer here.');
  return member;
}

export const PEOPLE_HANDLERS: Handlers<'people' | 'changePerson' | 'removePerson' | 'invite' | 'withdrawInvitation'> = {
  people: (_, { instance, agent }) => ({
    people: instance.people.list().map(shown),
    invitations: instance.invitations.open(),
    sources: agent.sources.all.map(({ name }) => name),
  }),

  changePerson: ({ id, ...changes }, context) =>
    asManager(context, (tx) =>
      shown(context.instance.people.change(tx, context.author, memberWith(id, context), changes)),
    ),

  removePerson: ({ id }, context) =>
    asManager(context, (tx) => {
      const member = memberWith(id, context);
      context.instance.people.remove(tx, context.author, member);
      return shown(member);
    }),

  async invite(offer, context) {
    const { inviteUrl, ...link } = await context.ask('invite', offer);
    await asManager(context, (tx) => context.instance.invitations.add(tx, context.author, { ...offer, ...link }));
    return { inviteUrl, linkExpiresAt: link.linkExpiresAt };
  },

  withdrawInvitation: ({ id }, context) =>
    asManager(context, (tx) => {
      const { invitations } = context.instance;
      const invitation = invitations.open().find((each) => each.id === id);
      if (!invitation) throw new Failure('This invitation has already ended.');
      invitations.withdraw(tx, context.author, invitation);
      return { id };
    }),
};
