import { z } from 'zod';
import { holderMark } from '../../contracts/call-id.ts';
import { Failure } from '../../contracts/failure.ts';
import { LOCAL_SCOPES, Pinned } from '../../contracts/local-calls.ts';
import { usableListings } from '../../contracts/manifest.ts';
import { hasLocalRole, LOCAL_ROLES, weakerRole } from '../../contracts/roles.ts';
import { command, running } from './command.ts';

export const STDIO_COMMANDS = {
  /** Settles who a stdio connection is. */
  'stdio.pin': command(
    z.object({ person: z.string().optional(), role: z.enum(LOCAL_ROLES).optional() }),
    ({ person, role }, context) => {
      const { people } = context.instance;
      const { accountId, name, role: own } = person === undefined ? people.owner() : people.named(person);
      if (!people.resolve(accountId))
        throw new Failure(`The access of ${name} has expired. Renew it with "postern people set-role".`);
      if (role && !hasLocalRole(own, role))
        throw new Failure(`${name} has the ${own} role, and --role can only lower it.`);
      const { instanceId, limits } = running(context);
      return { pinned: { accountId, roleCap: role ?? own }, mark: holderMark(instanceId, accountId), limits };
    },
  ),

  /** What that connection may use, or null if that is still the `known` version. */
  'stdio.listings': command(Pinned.extend({ known: z.string() }), async ({ accountId, roleCap, known }, context) => {
    const { catalogue, settled } = running(context);
    await settled;
    const member = context.instance.people.resolve(accountId);
    const version = JSON.stringify([performance.timeOrigin, catalogue.version, member]);
    if (version === known) return null;
    const pinned = member && { ...member, role: weakerRole(member.role, roleCap) };
    return { version, listings: pinned ? usableListings(catalogue.listings(), pinned, LOCAL_SCOPES) : [] };
  }),
};
