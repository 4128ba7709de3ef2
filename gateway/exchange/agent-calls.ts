import {
  EXCHANGE_CALLS,
  type ExchangeCall,
  exchangeMethod,
  type ExchangeParams,
  type ExchangeResult,
} from '../../contracts/exchange.ts';
import type { Outcome } from '../../contracts/calls.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Admitted } from '../auth/admission.ts';
import type { ActionContext } from '../control/handler.ts';

/** Makes one of the exchange's calls as an admitted Director, by the way that their tool calls take. */
export function callAgent<Name extends ExchangeCall>(
  { ports, via }: ActionContext,
  admitted: Admitted,
  name: Name,
  params: ExchangeParams<Name>,
): Promise<Outcome> {
  const port = ports.open(admitted, 'exchange', via === 'console' ? 'console' : 'remote');
  return port.call({ method: exchangeMethod(name), params, client: {} }).outcome;
}

/** For the calls that change no document, where a lost answer is as good as a refusal. */
export async function askAgent<Name extends Exclude<ExchangeCall, 'import'>>(
  context: ActionContext,
  admitted: Admitted,
  name: Name,
  params: ExchangeParams<Name>,
): Promise<ExchangeResult<Name> | Refusal> {
  const outcome = await callAgent(context, admitted, name, params);
  if (outcome.status === 'refused') return outcome;
  const parsed = outcome.status === 'done' ? EXCHANGE_CALLS[name].result.safeParse(outcome.result).data : undefined;
  const silence = `The instance "${admitted.instance.name}" gave no readable answer.`;
  return (parsed as ExchangeResult<Name> | undefined) ?? refuse('instance_offline', silence);
}
