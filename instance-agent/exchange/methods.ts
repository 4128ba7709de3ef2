import type { z } from 'zod';
import type { Outcome } from '../../contracts/calls.ts';
import { EXCHANGE_CALLS, type ExchangeCall, exchangeMethod, type ExchangeParams } from '../../contracts/exchange.ts';
import { isRefusal, type Refusal } from '../../contracts/refusals.ts';
import { actorOf } from '../people/people.ts';
import type { Attending } from '../pipeline/attend.ts';
import type { OpenCall } from '../pipeline/open-call.ts';
import { INHERITED, type Method } from '../pipeline/pipeline.ts';
import { parseArguments } from '../sources/builtin/builtin.ts';
import type { Caller } from '../sources/source.ts';
import { importing } from './importing.ts';
import { offering } from './offering.ts';
import { type Rulebook, RULES } from './rights.ts';

/** The pipeline's methods for both ends of an exchange. Each checks the caller's rights anew, and journals a refusal. */
export function exchangeMethods(options: Rulebook & Attending): [string, Method][] {
  const [source, target] = [offering(options), importing(options)];
  const checks: Record<keyof typeof RULES, (caller: Caller) => Refusal | undefined> = {
    exchange_offer: source.check,
    exchange_import: target.check,
  };

  function method<Name extends ExchangeCall>(
    name: Name,
    tool: keyof typeof RULES,
    run: (call: OpenCall, params: ExchangeParams<Name>) => Outcome | Promise<Outcome>,
  ): [string, Method] {
    const handle: Method['handle'] = async (call, { inherited }) => {
      if (inherited && name === 'import') return INHERITED;
      const { id: operationId, caller } = call;
      const parsed = checks[tool](caller) ?? parseArguments<z.ZodType>(EXCHANGE_CALLS[name].params, call.params);
      const outcome = isRefusal(parsed) ? parsed : await run(call, parsed.input as ExchangeParams<Name>);
      const author = { actor: actorOf(caller.member), via: caller.via, operationId };
      if (isRefusal(outcome)) await options.runtime.refuse(author, { tool, ...RULES[tool] }, outcome);
      return outcome;
    };
    return [exchangeMethod(name), { handle }];
  }

  return [
    method('offer', 'exchange_offer', ({ caller }, params) => source.offer(caller, params)),
    method('read', 'exchange_offer', ({ caller }, params) => source.read(caller, params)),
    method('stage', 'exchange_import', ({ caller }, params) => target.stage(caller, params)),
    method('import', 'exchange_import', target.start),
  ];
}
