import { z } from 'zod';
import { done } from '../../../contracts/calls.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { type Builtin, builtin } from './builtin.ts';

export function whoami(instance: string): Builtin {
  return builtin({
    name: 'whoami',
    description:
      'Says which person you are on this instance, with your role and scopes. Every change is recorded under that name.',
    input: z.object({}),
    answer(_, { caller: { member, scopes, via } }) {
      const { id, name, role, sources, expiresAt } = member;
      const expires = expiresAt === null ? undefined : new Date(expiresAt).toISOString();
      return done(structuredResult({ id, name, role, sources: sources ?? undefined, expires, scopes, via, instance }));
    },
  });
}
