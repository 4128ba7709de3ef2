import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { MAX_CLOSED_INVITATIONS } from '../../contracts/agent-asks.ts';
import { describeError } from '../../contracts/failure.ts';
import { within } from '../../contracts/waiting.ts';
import type { Journal } from '../../journal/journal.ts';
import type { AskGateway } from '../link/ask.ts';
import type { Invitations } from './invitations.ts';

/** While an invitation is open, the gateway is asked this often. */
const ASK_EVERY_MS = 1000;

/** A starting agent waits this long to learn who joined while it was away, before it takes calls. */
const FIRST_ANSWER_MS = 2000;

interface Dependencies {
  instance: { journal: Journal; invitations: Invitations };
  ask: AskGateway;
  /** The gateway has heard of an ending, and should be sent the roster, in which it may have pencilled someone. */
  onReported: () => void;
  log: Logger;
}

/** Makes members of those who redeem invitations. It asks nothing while none is open. */
export async function watchRedemptions({ instance, ask, onReported, log }: Dependencies): Promise<{ stop(): void }> {
  const { journal, invitations } = instance;
  let [watching, stopped, failing] = [false, false, false];

  const collect = async (): Promise<void> => {
    // Read before asking: an invitation made meanwhile would be missing from the answer, and seem to have lapsed.
    const [open, closed] = [invitations.open(), invitations.unreported().slice(0, MAX_CLOSED_INVITATIONS)];
    const { outstanding } = await ask('invitations', { closed });
    const redeemers = new Map(outstanding.map(({ id, redeemer }) => [id, redeemer]));
    const ended = open.filter(({ id }) => redeemers.get(id) !== null);
    if (stopped || ended.length + closed.length === 0) return;
    await journal.commit((tx) => {
      invitations.markReported(closed);
      for (const { id } of ended) invitations.settle(tx, id, redeemers.get(id) ?? undefined);
    });
    if (closed.length > 0) onReported();
    // At once, since the newcomer's browser is waiting for the report.
    if (ended.length > 0) await collect();
  };

  const watch = async (): Promise<void> => {
    if (watching || stopped || invitations.open().length + invitations.unreported().length === 0) return;
    watching = true;
    try {
      await collect();
      failing = false;
    } catch (error) {
      if (!failing && !stopped) log.warn(`Invitations could not be checked, trying again. ${describeError(error)}`);
      failing = true;
    }
    void sleep(ASK_EVERY_MS, undefined, { ref: false }).then(() => {
      watching = false;
      return watch();
    });
  };

  const unsubscribe = journal.onCommitted((entries) => {
    if (entries.some(({ type }) => type.startsWith('person.invit'))) void watch();
  });
  await within(FIRST_ANSWER_MS, watch());
  return {
    stop() {
      stopped = true;
      unsubscribe();
    },
  };
}
