/* Requests about other calls. Each reaches only the calls and operations of the person who sends it. */
import { CONTROL, done, RpcError } from '../../contracts/calls.ts';
import type { InFlight } from '../../contracts/in-flight.ts';
import { isJsonObject } from '../../contracts/json.ts';
import type { Runtime } from '../operations/runtime.ts';
import { deliverAnswers, mayAnswer } from './attend.ts';
import type { OpenCall } from './open-call.ts';
import type { Method, Withdrawn } from './pipeline.ts';

export function controlMethods(
  open: InFlight<string, OpenCall>,
  withdrawn: Withdrawn,
  runtime: Runtime,
): [string, Method][] {
  /** Some clients use one JSON-RPC id for all their calls. A cancel that matches several matches none. */
  function target({ caller, client, params }: OpenCall): OpenCall | undefined {
    const candidates =
      typeof params.callId === 'string'
        ? [open.get(params.callId)]
        : [...open.values()].filter(
            (other) =>
              params.requestId !== undefined &&
              other.client.requestId === params.requestId &&
              other.client.session === client.session,
          );
    const own = candidates.filter((other) => other?.caller.member.id === caller.member.id);
    return own.length === 1 ? own[0] : undefined;
  }

  /** A small cancel can overtake the large call that it is for, so its id is remembered. */
  function withdraw(call: OpenCall): void {
    const { callId } = call.params;
    if (typeof callId === 'string') withdrawn.set(callId.slice(0, 64), call.caller.member.id);
    target(call)?.interrupt('withdrawn');
  }

  function answer({ caller, params }: OpenCall): void {
    const operation = runtime.live.get(String(params.operationId));
    if (!operation || !mayAnswer(caller, operation)) return;
    deliverAnswers(operation, params.responses);
    for (const [key, error] of Object.entries(isJsonObject(params.errors) ? params.errors : {})) {
      const parsed = RpcError.safeParse(error);
      if (parsed.success) operation.questions.get(key)?.settle({ error: parsed.data });
    }
  }

  const method = (act: (call: OpenCall) => void): Method => ({
    exempt: () => true,
    handle(call) {
      act(call);
      return done();
    },
  });

  return [
    [CONTROL.withdraw, method(withdraw)],
    [CONTROL.handOff, method((call) => target(call)?.interrupt('time'))],
    [CONTROL.answer, method(answer)],
  ];
}
