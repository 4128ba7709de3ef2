import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Bus } from './bus.ts';
import { Mailbox } from './mailbox.ts';

/** The bus without Redis. It reaches only the replicas that joined the same network. */
export function createInProcessNetwork(log: Logger): { join(): Bus } {
  const members = new Map<string, Mailbox>();

  function join(): Bus {
    const mailbox = new Mailbox(log);
    const self = mailbox.address;
    members.set(self, mailbox);
    return {
      replica: self,
      faults: mailbox.faults,
      send(replica, topic, text) {
        if (members.has(self)) members.get(replica)?.deliverSoon(self, topic, text);
      },
      subscribe: (topic, handler) => mailbox.subscribe(topic, handler),
      flushed: () => endOfTurn(),
      close() {
        members.delete(self);
        mailbox.close();
        return endOfTurn();
      },
    };
  }

  return { join };
}
