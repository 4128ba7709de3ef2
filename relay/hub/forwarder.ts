import { LRUCache } from 'lru-cache';
import type { Bus } from '../bus/bus.ts';

/** A replica in use is hailed this often, and believed to be there for this long after an answer. */
const HAIL_EVERY_MS = 1000;
const BELIEVE_FOR_MS = 30_000;

/** What one instance may send, in each period, towards addresses that have not answered. */
const UNPROVEN = { packets: 4096, units: 4 * 1024 * 1024, periodMs: 10_000 };

/**
 * Passes an agent's packets on to other replicas. The agent names the replica, and the bus keeps what nobody reads for
 * a while, so without an allowance one instance could fill Redis by making addresses up.
 */
export class Forwarder {
  readonly #bus: Bus;
  readonly #replicas = new LRUCache<string, { heardAt: number; hailedAt: number }>({ max: 4096 });
  readonly #spent = new LRUCache<string, { packets: number; units: number }>({ max: 20_000, ttl: UNPROVEN.periodMs });

  constructor(bus: Bus) {
    this.#bus = bus;
    bus.subscribe('hail', (_, asker) => bus.send(asker, 'here', ''));
    bus.subscribe('here', (_, replica) => {
      const now = performance.now();
      this.#replicas.set(replica, { heardAt: now, hailedAt: now });
    });
  }

  /** Says whether the packet went onto the bus. */
  pass(instanceId: string, replica: string, packet: string): boolean {
    const now = performance.now();
    const known = this.#replicas.get(replica);
    if (known && now - known.hailedAt > HAIL_EVERY_MS) {
      known.hailedAt = now;
      this.#bus.send(replica, 'hail', '');
    }
    const allowed = (known && now - known.heardAt < BELIEVE_FOR_MS) || this.#onTrust(instanceId, replica, packet);
    if (allowed) this.#bus.send(replica, 'up', `${instanceId} ${packet}`);
    return allowed;
  }

  /** Large replies to a replica that has died may use up the units. A live one is still hailed, and so gets through. */
  #onTrust(instanceId: string, replica: string, packet: string): boolean {
    let spent = this.#spent.get(instanceId);
    if (!spent) this.#spent.set(instanceId, (spent = { packets: 0, units: 0 }));
    if (!/^\w{1,32}$/.test(replica) || ++spent.packets > UNPROVEN.packets) return false;
    this.#bus.send(replica, 'hail', '');
    spent.units += packet.length;
    return spent.units <= UNPROVEN.units;
  }
}
