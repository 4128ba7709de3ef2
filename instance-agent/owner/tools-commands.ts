import { z } from 'zod';
import { ORIGIN_NOTE, type ConfigOrigin } from '../config/load.ts';
import { overview } from '../config/overview.ts';
import { command } from './command.ts';

const Params = z.object({ person: z.string().optional(), file: z.string(), explicit: z.boolean() });

export const TOOLS_COMMANDS = {
  /** Null while the agent is stopped, since its config may change before it starts. */
  'sources.names': command(z.object({}), (_, { instance, agent }) =>
    agent ? overview(agent, instance, instance.people.owner()).sources.map(({ name }) => name) : null,
  ),
  /** A stopped agent's config is the file given, else the one that it last ran with, else the default one. */
  'tools.overview': command(Params, async ({ person, ...given }, { instance, agent }) => {
    const member = person === undefined ? instance.people.owner() : instance.people.named(person);
    if (agent) {
      await agent.settled;
      return { ...overview(agent, instance, member), running: true };
    }
    const origin = (given.explicit ? undefined : instance.notes.get<ConfigOrigin>(ORIGIN_NOTE)) ?? given;
    const { trySources } = await import('../config/trial.ts');
    return {
      ...(await trySources(instance, origin, (serving) => overview(serving, instance, member))),
      running: false,
    };
  }),
};
