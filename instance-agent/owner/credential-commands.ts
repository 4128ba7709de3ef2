import { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import { CREDENTIAL_NAME, CREDENTIAL_NAME_RULE } from '../credentials/names.ts';
import type { CredentialData } from '../credentials/store.ts';
import type { Instance } from '../instance.ts';
import { cliAuthor, command } from './command.ts';

const Named = z.object({ name: z.string(), person: z.string().optional() });

function identify({ people }: Instance, { name, person }: z.infer<typeof Named>): CredentialData {
  if (!CREDENTIAL_NAME.test(name)) throw new Failure(CREDENTIAL_NAME_RULE);
  return { name, personId: person === undefined ? undefined : people.named(person).id };
}

/** `for` is the holder as `--for` takes them, or null for the instance. */
function describe({ people }: Instance, { name, personId }: CredentialData) {
  return { name, for: personId === undefined ? null : (people.emailOf(personId) ?? personId) };
}

export const CREDENTIAL_COMMANDS = {
  'credential.set': command(Named.extend({ value: z.string() }), ({ value, ...named }, { instance }) =>
    instance.journal.commit((tx) => {
      if (value === '') throw new Failure('The secret is empty. Type it, or pipe it into this command.');
      if (value.includes('\0')) throw new Failure('The secret holds a NUL byte. Give it as UTF-8 text.');
      const credential = identify(instance, named);
      instance.credentials.set(tx, cliAuthor(instance), credential, value);
      return describe(instance, credential);
    }),
  ),

  'credential.list': command(z.object({}), (_, { instance }) =>
    instance.credentials.list().map((stored) => ({ ...describe(instance, stored), setAt: stored.setAt })),
  ),

  'credential.remove': command(Named, (named, { instance }) =>
    instance.journal.commit((tx) => {
      const credential = identify(instance, named);
      if (instance.credentials.remove(tx, cliAuthor(instance), credential)) return describe(instance, credential);
      throw new Failure(`${named.person ?? 'The instance'} has no "${named.name}". See "postern credential list".`);
    }),
  ),
};
