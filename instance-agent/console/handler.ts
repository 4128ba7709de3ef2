import type { z } from 'zod';
import type { CONSOLE_REQUESTS, ConsoleRequestName, ConsoleResults } from '../../contracts/console.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Refusal } from '../../contracts/refusals.ts';
import type { Transaction } from '../../journal/journal.ts';
import type { AskGateway } from '../link/ask.ts';
import type { Lookup } from '../operations/lookup.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { CommandContext } from '../owner/command.ts';
import type { Author } from '../people/people.ts';
import type { Cursors } from '../sources/builtin/cursors.ts';
import type { Caller } from '../sources/source.ts';

/** The parts of a running agent that the console's requests work with. */
export interface ConsoleParts extends Required<CommandContext> {
  runtime: Runtime;
  lookup: Lookup;
  cursors: Cursors;
  ask: AskGateway;
  /** Resolves once the gateway knows of the latest change, or has had its time to. */
  published: () => Promise<unknown>;
}

export interface ConsoleContext extends ConsoleParts {
  caller: Caller;
  author: Author;
}

type Answer<Name extends ConsoleRequestName> = ConsoleResults[Name] | Refusal;

/** A handler runs once role, scope and input have been checked. A `Failure` that it throws becomes a refusal. */
export type Handlers<Names extends ConsoleRequestName = ConsoleRequestName> = {
  [Name in Names]: (
    params: z.infer<(typeof CONSOLE_REQUESTS)[Name]['params']>,
    context: ConsoleContext,
  ) => Answer<Name> | Promise<Answer<Name>>;
};

/** Whose work the caller may see: their own, or as a manager everyone's. */
export function personInView({ member }: Caller): string | undefined {
  return member.role === 'manager' ? undefined : member.id;
}

/** Commits a change, unless the caller has lost their role since the request arrived. */
export function asManager<Result>(
  { instance, caller }: ConsoleContext,
  change: (tx: Transaction) => Result,
): Promise<Result> {
  return instance.journal.commit((tx) => {
    if (instance.people.find(caller.member.id)?.role !== 'manager') throw new Failure('You are no longer a manager.');
    return change(tx);
  });
}
