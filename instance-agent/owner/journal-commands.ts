import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import { cliAuthor, command } from './command.ts';

/** A running agent serves nothing while it rebuilds, so it gives up after this long, well before a heartbeat is due. */
export const LIVE_REBUILD_MS = 3000;

export const JOURNAL_COMMANDS = {
  'journal.rebuild': command(z.object({}), async (_, { instance }) => {
    const { journal, people } = instance;
    const before = people.list();
    const deadline = performance.now() + LIVE_REBUILD_MS;
    const entries = journal.rebuild((_done, total) => {
      if (performance.now() < deadline) return;
      throw new Failure(
        `Replaying ${total} entries would hold up the running agent for over ${LIVE_REBUILD_MS / 1000} s, so ` +
          'nothing was changed. Stop the agent, then run this again.',
      );
    });
    // Access has changed under a running agent. The entry says so, and renews its cache and the gateway's roster.
    if (!isDeepStrictEqual(people.list(), before)) {
      await journal.commit((tx) => tx.append({ ...cliAuthor(instance), type: 'person.registry_repaired', data: {} }));
    }
    return { entries };
  }),
};
