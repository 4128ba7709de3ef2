/* People over MCP: id, name and role, and nothing else. Contact fields and credentials stay on the instance. */
import { z } from 'zod';
import type { Member } from '../../../contracts/access.ts';
import { Failure } from '../../../contracts/failure.ts';
import { endedWith, type Ending, notStarted } from '../../../contracts/operations.ts';
import { isRefusal, refuse } from '../../../contracts/refusals.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { LOCAL_ROLES } from '../../../contracts/roles.ts';
import type { People } from '../../people/people.ts';
import type { Call, Tool } from '../source.ts';
import { inputSchemaOf, parseArguments } from './builtin.ts';

const SetRole = z.strictObject({ id: z.string().describe('From people_list'), role: z.enum(LOCAL_ROLES) });

const shown = ({ id, name, role }: Member) => ({ id, name, role });

export function peopleTools(people: People): Tool[] {
  function setRole(call: Call): Promise<Ending> {
    const parsed = parseArguments(SetRole, call.args);
    if (isRefusal(parsed)) return Promise.resolve(notStarted(parsed));
    const { id, role } = parsed.input;
    return call.conclude((tx) => {
      // Two managers may demote each other at once. The first to commit wins.
      if (people.list().find((each) => each.id === call.caller.member.id)?.role !== 'manager') {
        return notStarted(refuse('role_too_low', 'You are no longer a manager.'));
      }
      const member = people.list().find((each) => each.id === id);
      if (!member)
        return notStarted(refuse('invalid_arguments', 'Nobody here has that id. people_list shows the ids.'));
      try {
        return endedWith(structuredResult(shown(people.change(tx, call.author, member, { role }))));
      } catch (error) {
        if (error instanceof Failure)
          return notStarted(refuse('last_manager', `${member.name} is the last manager whose access does not expire.`));
        throw error;
      }
    });
  }

  const rule = { role: 'manager', scope: 'manage' } as const;
  return [
    {
      ...rule,
      access: 'read',
      definition: {
        name: 'people_list',
        description: 'Lists the people of this instance, with their roles.',
        inputSchema: inputSchemaOf(z.object({})),
        annotations: { readOnlyHint: true },
      },
      run: () => Promise.resolve(endedWith(structuredResult({ people: people.list().map(shown) }))),
    },
    {
      ...rule,
      access: 'write',
      resumable: true,
      definition: {
        name: 'people_set_role',
        description: "Changes a person's role. It takes effect at once, on their running calls too.",
        inputSchema: inputSchemaOf(SetRole),
        annotations: { readOnlyHint: false },
      },
      run: setRole,
    },
  ];
}
