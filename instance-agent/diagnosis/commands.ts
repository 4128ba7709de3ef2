import { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import { cliAuthor, command, type CommandContext } from '../owner/command.ts';
import { CONSENT_ENTRY } from './consent.ts';

const MAX_GRANT_DAYS = 30;

/** `adminAccess` is known only while the agent runs. */
async function consent({ instance, agent }: CommandContext, until: string | null) {
  await instance.journal.commit((tx) => tx.append({ ...cliAuthor(instance), type: CONSENT_ENTRY, data: { until } }));
  return { until, adminAccess: agent?.config.current.adminAccess };
}

export const ADMIN_COMMANDS = {
  'admin.grant': command(z.object({ forMs: z.int().positive() }), ({ forMs }, context) => {
    if (forMs <= MAX_GRANT_DAYS * 86_400_000) return consent(context, new Date(Date.now() + forMs).toISOString());
    throw new Failure(`A grant lasts at most ${MAX_GRANT_DAYS}d. For a standing one, set "adminAccess": "diagnose".`);
  }),
  'admin.revoke': command(z.object({}), (_, context) => consent(context, null)),
};
