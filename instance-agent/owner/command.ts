/*
 * What the machine's own user does through the CLI. A command runs in the agent if one is running, and otherwise in
 * the CLI's process under the writer lock.
 */
import type { z } from 'zod';
import type { Instance } from '../instance.ts';
import { actorOf, type Author } from '../people/people.ts';

export interface CommandContext {
  instance: Instance;
}

interface Command<Params extends z.ZodType, Result> {
  params: Params;
  run(params: z.infer<Params>, context: CommandContext): Result | Promise<Result>;
}

export function command<Params extends z.ZodType, Result>(params: Params, run: Command<Params, Result>['run']) {
  return { params, run };
}

/** Whoever can open the data folder acts as the instance's owner. */
export function cliAuthor({ people }: Instance): Author {
  return { actor: actorOf(people.owner()), via: { kind: 'cli' } };
}
