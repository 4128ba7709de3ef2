/*
 * A channel behind a proxy that holds a response back until it ends. The channel itself is the same, and stays on the
 * replica that accepted it. Its bytes wait there, and each request of the agent's takes the next batch of them and
 * ends, on whichever replica it lands.
 */
import { PassThrough } from 'node:stream';
import type { Bus } from '../bus/bus.ts';

/** An agent that has not come for the next batch in this time is gone. */
const ABSENCE_MS = 10_000;

/** While it waits for a batch from another replica, a replica checks this often that the other is still there. */
const CHECK_MS = 1000;

/** Undefined once the channel has ended. */
type Take = (batch: string | undefined) => void;

/** What a channel writes into in place of a response. */
class Spool extends PassThrough {
  readonly epoch: number;
  readonly #absence = setTimeout(() => this.#waiting ?? this.destroy(), ABSENCE_MS);
  #waiting: Take | undefined;

  constructor(epoch: number) {
    super({ encoding: 'utf8' });
    this.epoch = epoch;
    this.on('readable', () => this.#serve());
    this.once('close', () => {
      clearTimeout(this.#absence);
      this.#waiting?.(undefined);
    });
  }

  giveNext(waiting: Take): void {
    this.#waiting?.(undefined);
    this.#waiting = waiting;
    this.#serve();
  }

  #serve(): void {
    const waiting = this.#waiting;
    const batch = waiting && (this.read() as string | null);
    if (!batch) return;
    this.#waiting = undefined;
    this.#absence.refresh();
    waiting(batch);
  }
}

export class Batches {
  readonly #bus: Bus;
  readonly #spools = new Map<string, Spool>();
  readonly #fetching = new Map<string, Take>();
  #fetches = 0;

  constructor(bus: Bus) {
    this.#bus = bus;
    bus.subscribe('take', (text, asker) => {
      const [fetchId = '', instanceId = '', epoch] = text.split(' ');
      this.#take(instanceId, Number(epoch), (batch) => bus.send(asker, 'batch', `${fetchId} ${batch ?? ''}`));
    });
    bus.subscribe('batch', (text) => {
      const space = text.indexOf(' ');
      this.#fetching.get(text.slice(0, space))?.(text.slice(space + 1) || undefined);
    });
  }

  open(instanceId: string, epoch: number): PassThrough {
    const spool = new Spool(epoch);
    this.#spools.set(instanceId, spool);
    spool.once('close', () => this.#spools.get(instanceId) === spool && this.#spools.delete(instanceId));
    return spool;
  }

  /** The next batch of a channel that `holder` has, or nothing once it has ended or `isReachable` turns false. */
  next(instanceId: string, epoch: number, holder: string, isReachable: () => boolean): Promise<string | undefined> {
    if (holder === this.#bus.replica) return new Promise((resolve) => this.#take(instanceId, epoch, resolve));
    const fetchId = String(++this.#fetches);
    return new Promise((resolve) => {
      const settle: Take = (batch) => {
        clearInterval(timer);
        this.#fetching.delete(fetchId);
        resolve(batch);
      };
      // The first look starts the search for the holder, and the next has its answer.
      isReachable();
      const timer = setInterval(() => isReachable() || settle(undefined), CHECK_MS);
      this.#fetching.set(fetchId, settle);
      this.#bus.send(holder, 'take', `${fetchId} ${instanceId} ${epoch}`);
    });
  }

  #take(instanceId: string, epoch: number, take: Take): void {
    const spool = this.#spools.get(instanceId);
    if (spool?.epoch === epoch) spool.giveNext(take);
    else take(undefined);
  }
}
