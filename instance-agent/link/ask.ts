import { AGENT_ASKS, type AskName, type AskParams, AskReply, type AskResult } from '../../contracts/agent-asks.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { AGENT_PATHS } from '../../contracts/frames.ts';
import type { AgentChannel } from '../../relay/agent/agent-channel.ts';
import { type Credentials, readRefusal } from '../../relay/agent/credentials.ts';

/** Asks the gateway. Throws a `Failure` if it says no or cannot be reached. */
export type AskGateway = <Name extends AskName>(name: Name, params: AskParams<Name>) => Promise<AskResult<Name>>;

function asker(send: (body: object) => Promise<unknown>): AskGateway {
  return async <Name extends AskName>(name: Name, params: AskParams<Name>) => {
    const reply = AskReply.parse(await send({ name, params }));
    if ('refused' in reply) throw new Failure(reply.refused);
    return AGENT_ASKS[name].result.parse(reply.result) as AskResult<Name>;
  };
}

export function askOverChannel(channel: AgentChannel): AskGateway {
  return asker(async (body) => {
    const delivery = await channel.ask(body);
    return delivery.status === 'replied' ? delivery.body : { refused: 'The gateway cannot be reached.' };
  });
}

/** For a process that has the instance's key and no channel. */
export function askDirectly(credentials: Credentials): AskGateway {
  const url = credentials.url(AGENT_PATHS.ask);
  const unreachable = (problem: string) => ({
    refused: `The gateway at ${url.origin} cannot be reached (${problem}). Try again when it is running.`,
  });
  return asker(async (body) => {
    try {
      const request = { body: JSON.stringify(body), contentType: 'application/json', timeoutMs: 10_000 };
      const { status, text } = await credentials.post(url, request);
      return status === 200 ? (JSON.parse(text) as unknown) : (readRefusal(text) ?? unreachable(`HTTP ${status}`));
    } catch (error) {
      return unreachable(describeError(error));
    }
  });
}
