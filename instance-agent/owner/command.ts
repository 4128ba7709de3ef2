/*
 * What the machine's own user does through the CLI. A command runs in the agent if one is running, and otherwise in
 * the CLI's process under the writer lock.
 */
import type { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Serving } from '../config/overview.ts';
import type { Instance } from '../instance.ts';
import type { Live } from '../operations/reports.ts';
import { actorOf, type Author } from '../people/people.ts';

export interface CommandContext {
  instance: Instance;
  /** These two are absent when the command runs while the agent is stopped. */
  live?: Live;
  agent?: RunningAgent;
}

export interface RunningAgent extends Serving {
  instanceId: string;
  /** Resolves once the sources have had their time to start. */
  settled: Promise<unknown>;
  limits: Limits;
  /** Cancels the operations whose grant has been revoked, as far as the gateway can be asked. */
  checkGrants: () => Promise<unknown>;
}

export function running({ agent }: CommandContext): RunningAgent {
  if (agent) return agent;
  throw new Failure('This needs the agent to be running. Start it with "postern agent start".');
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
