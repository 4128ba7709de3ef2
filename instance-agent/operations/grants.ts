import { MAX_ASKED_GRANTS } from '../../contracts/agent-asks.ts';
import type { Instance } from '../instance.ts';
import type { AskGateway } from '../link/ask.ts';
import { AGENT, cancelOperation } from './reports.ts';
import type { Runtime } from './runtime.ts';

/** An operation outlives the connection that the gateway watches, so its grant is asked after this often. */
const CHECK_MS = 750;

/** Cancels the operations whose token was revoked, or whose account was disabled or signed out. */
export function watchGrants(instance: Instance, { live }: Runtime, ask: AskGateway) {
  async function check(olderThanMs: number): Promise<void> {
    const lasting = [...live.values()].filter(
      ({ cancelled, startedAt }) => cancelled === undefined && Date.now() - startedAt >= olderThanMs,
    );
    const grants = [...new Set(lasting.flatMap(({ caller }) => caller.grant ?? []))];
    for (let from = 0; from < grants.length; from += MAX_ASKED_GRANTS) {
      const { revoked } = await ask('grants', { ids: grants.slice(from, from + MAX_ASKED_GRANTS) });
      const stopping = lasting.filter(({ caller }) => revoked.includes(caller.grant ?? ''));
      await Promise.all(
        stopping.map(({ id, caller }) =>
          cancelOperation(
            instance,
            live,
            id,
            AGENT,
            `The call was cancelled because the access of ${caller.member.name} was revoked.`,
          ),
        ),
      );
    }
  }

  let checking: Promise<unknown> | undefined;
  // While the gateway is away, operations go on: losing a channel never cancels a call.
  const timer = setInterval(() => {
    checking ??= check(CHECK_MS / 2)
      .catch(() => {})
      .finally(() => (checking = undefined));
  }, CHECK_MS);
  return { checkNow: () => check(0).catch(() => {}), stop: () => clearInterval(timer) };
}
