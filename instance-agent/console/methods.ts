/* The web console's requests, as methods of the one pipeline. */
import { checkAccess } from '../../contracts/access.ts';
import { done, type Outcome } from '../../contracts/calls.ts';
import { CONSOLE_METHOD_PREFIX, CONSOLE_REQUESTS, type ConsoleRequestName } from '../../contracts/console.ts';
import { Failure } from '../../contracts/failure.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { actorOf } from '../people/people.ts';
import type { OpenCall } from '../pipeline/open-call.ts';
import { type Arrival, INHERITED, type Method } from '../pipeline/pipeline.ts';
import { parseArguments } from '../sources/builtin/builtin.ts';
import type { Caller } from '../sources/source.ts';
import { ACTIVITY_HANDLERS } from './activity.ts';
import type { ConsoleContext, ConsoleParts, Handlers } from './handler.ts';
import { OPERATION_HANDLERS } from './operations.ts';
import { PEOPLE_HANDLERS } from './people.ts';
import { SOURCE_HANDLERS } from './sources.ts';

const HANDLERS: Handlers = { ...ACTIVITY_HANDLERS, ...OPERATION_HANDLERS, ...PEOPLE_HANDLERS, ...SOURCE_HANDLERS };

async function answer(
  name: ConsoleRequestName,
  parts: ConsoleParts,
  call: OpenCall,
  arrival: Arrival,
): Promise<Outcome> {
  const { role, changes, params } = CONSOLE_REQUESTS[name];
  const { caller } = call;
  if (changes && arrival.inherited) return INHERITED;
  // Approving is among these, and a model must not approve itself.
  if (caller.via.kind !== 'console') return refuse('unknown_method', 'Only the web console can ask for this.');
  const rule = { source: null, access: changes ? 'write' : 'read', scope: 'manage', role } as const;
  const parsed = checkAccess(caller.member, caller.scopes, rule, 'This') ?? parseArguments(params, call.params);
  if (isRefusal(parsed)) return parsed;

  const handler = HANDLERS[name] as (input: unknown, context: ConsoleContext) => object | Promise<object>;
  try {
    const author = { actor: actorOf(caller.member), via: caller.via };
    const result = await handler(parsed.input, { ...parts, caller, author });
    if (changes) await parts.published();
    return isRefusal(result) ? result : done({ ...result });
  } catch (error) {
    if (error instanceof Failure) return refuse('not_possible', error.message);
    throw error;
  }
}

function methodFor(name: ConsoleRequestName, parts: ConsoleParts): Method {
  /** A refused change is journalled, as a refused write is. */
  function refused({ id, authority }: Arrival, refusal: Refusal, caller?: Caller) {
    if (isRefusal(authority) || !CONSOLE_REQUESTS[name].changes) return undefined;
    const author = { actor: caller ? actorOf(caller.member) : null, via: authority.via, operationId: id };
    return parts.runtime.refuse(author, { tool: CONSOLE_METHOD_PREFIX + name, source: null, access: 'write' }, refusal);
  }

  async function handle(call: OpenCall, arrival: Arrival): Promise<Outcome> {
    const outcome = await answer(name, parts, call, arrival);
    if (isRefusal(outcome)) await refused(arrival, outcome, call.caller);
    return outcome;
  }

  // However busy the instance is: that is when its owner needs to look, and to cancel.
  return { exempt: () => true, refused, handle };
}

export function consoleMethods(parts: ConsoleParts): [string, Method][] {
  const names = Object.keys(CONSOLE_REQUESTS) as ConsoleRequestName[];
  return names.map((name) => [CONSOLE_METHOD_PREFIX + name, methodFor(name, parts)]);
}
