import { PACKET_UNITS } from '../contracts/frames.ts';
import { isPart } from './packets.ts';

/** Small frames have their own allowance, so that a backlog of large ones cannot shut them out. */
const SMALL_LANE_UNITS = 32 * 1024 * 1024;

interface Waiting {
  packet: string;
  onTaken: (() => void) | undefined;
}

class Lane {
  #waiting: Waiting[] = [];
  #next = 0;
  units = 0;

  push(packet: string, onTaken?: () => void): void {
    this.#waiting.push({ packet, onTaken });
    this.units += packet.length;
  }

  /** The oldest packets that fit into one write, or none. */
  take(): string[] {
    const batch: string[] = [];
    let units = 0;
    for (let next = this.#waiting[this.#next]; next; next = this.#waiting[++this.#next]) {
      if (batch.length > 0 && units + next.packet.length + 1 > PACKET_UNITS) break;
      batch.push(next.packet);
      units += next.packet.length + 1;
      this.units -= next.packet.length;
      next.onTaken?.();
    }
    if (this.#next * 2 >= this.#waiting.length) {
      this.#waiting = this.#waiting.slice(this.#next);
      this.#next = 0;
    }
    return batch;
  }
}

/** Packets that wait for a connection, in two lanes. `flush` is called once for all that arrive in one turn. */
export class Outbox {
  readonly small = new Lane();
  readonly bulk = new Lane();
  readonly #maxBulkUnits: number;
  readonly #flush: () => void;
  #scheduled = false;

  constructor(maxBulkUnits: number, flush: () => void) {
    this.#maxBulkUnits = maxBulkUnits;
    this.#flush = flush;
  }

  /** Queues the packets of one frame, or none of them when their lane is full. `onTaken` runs as the last one leaves. */
  push(packets: readonly string[], onTaken?: () => void): boolean {
    const lane = isPart(packets[0] ?? '') ? this.bulk : this.small;
    if (lane.units >= (lane === this.bulk ? this.#maxBulkUnits : SMALL_LANE_UNITS)) return false;
    packets.forEach((packet, index) => lane.push(packet, index === packets.length - 1 ? onTaken : undefined));
    if (!this.#scheduled) {
      this.#scheduled = true;
      setImmediate(this.#flushNow);
    }
    return true;
  }

  readonly #flushNow = (): void => {
    this.#scheduled = false;
    this.#flush();
  };
}
