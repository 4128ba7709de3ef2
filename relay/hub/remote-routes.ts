import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Bus } from '../bus/bus.ts';

/** A holder in use is asked again this often, and believed for a little longer. */
const CONFIRM_EVERY_MS = 1000;
const BELIEVE_FOR_MS = 3000;

/** While no holder answers, it is looked for this often. */
const SEARCH_EVERY_MS = 150;

/** Another replica that has said it holds an instance's channel. */
export interface Holder {
  replica: string;
  epoch: number;
  boot: string;
}

interface Known {
  holder?: Holder | undefined;
  confirmedAt: number;
  askedAt: number;
}

export interface RemoteRoutesOptions {
  bus: Bus;
  /** Which replica last claimed the instance, by the shared store. */
  claimant: (instanceId: string) => Promise<string | null>;
  onChange: (instanceId: string) => void;
  log: Logger;
}

/**
 * Finds channels that other replicas hold. The store says whom to ask, and only an answer over the bus makes a route:
 * so a call is not sent towards a replica that has died, or while the bus is down, and can still be refused.
 */
export class RemoteRoutes {
  readonly #known = new LRUCache<string, Known>({ max: 20_000 });
  readonly #options: RemoteRoutesOptions;

  constructor(options: RemoteRoutesOptions) {
    this.#options = options;
    options.bus.subscribe('holding', (text, replica) => {
      const [instanceId = '', epoch, boot = ''] = text.split(' ');
      this.#confirm(instanceId, { replica, epoch: Number(epoch), boot });
    });
    options.bus.subscribe('gone', (instanceId, replica) => {
      if (this.#known.peek(instanceId)?.holder?.replica === replica) this.#known.delete(instanceId);
    });
  }

  /** The holder as last confirmed: the same object for as long as it is the same channel. Never waits. */
  find(instanceId: string): Holder | undefined {
    const now = performance.now();
    let known = this.#known.get(instanceId);
    if (!known) this.#known.set(instanceId, (known = { confirmedAt: -Infinity, askedAt: -Infinity }));
    if (now - known.confirmedAt > CONFIRM_EVERY_MS && now - known.askedAt > SEARCH_EVERY_MS) {
      known.askedAt = now;
      void this.#ask(instanceId, known);
    }
    return now - known.confirmedAt < BELIEVE_FOR_MS ? known.holder : undefined;
  }

  async #ask(instanceId: string, known: Known): Promise<void> {
    const { bus, claimant, log } = this.#options;
    const replica = await claimant(instanceId).catch((error: unknown) => {
      log.debug({ err: error }, 'The store did not say who holds a channel');
      return known.holder?.replica;
    });
    if (replica && replica !== bus.replica) bus.send(replica, 'locate', instanceId);
  }

  #confirm(instanceId: string, holder: Holder): void {
    const known = this.#known.peek(instanceId);
    if (!known || holder.epoch < (known.holder?.epoch ?? 0)) return;
    if (holder.epoch !== known.holder?.epoch) known.holder = holder;
    known.confirmedAt = performance.now();
    this.#options.onChange(instanceId);
  }
}
