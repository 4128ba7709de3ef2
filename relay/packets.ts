/* Frames as lines of text. The format is described in contracts/frames.ts. */
import { randomBytes } from 'node:crypto';
import { Frame, PACKET_UNITS } from '../contracts/frames.ts';

/** A longer frame travels in parts, behind small frames, so that it never holds them up. */
const SMALL_UNITS = 48 * 1024;
const SLICE_UNITS = PACKET_UNITS - 128;

/** A message none of whose parts came for this long has lost one. Its sender will be asked again. */
const PART_WAIT_MS = 20_000;
const OPEN_MESSAGES = 64;

const sender = randomBytes(4).toString('hex');
let messages = 0;

export function isPart(packet: string): boolean {
  return packet[packet.indexOf(' ') + 1] !== '-';
}

export function replicaOf(packet: string): string {
  return packet.slice(0, packet.indexOf(' '));
}

export function toPackets(replica: string, json: string): string[] {
  if (json.length <= SMALL_UNITS) return [`${replica} - ${json}`];
  const slices: string[] = [];
  for (let start = 0; start < json.length;) {
    let end = start + SLICE_UNITS;
    // Half of a surrogate pair would not survive UTF-8.
    if ((json.codePointAt(end - 1) ?? 0) > 0xff_ff) end--;
    slices.push(json.slice(start, end));
    start = end;
  }
  const message = `${sender}${messages++}`;
  return slices.map((slice, index) => `${replica} ${message}/${index}/${slices.length} ${slice}`);
}

interface OpenMessage {
  slices: Map<number, string>;
  units: number;
  touchedAt: number;
}

/** Turns the packets of one peer back into frames, holding at most `maxUnits` of unfinished ones. */
export class Assembler {
  readonly #open = new Map<string, OpenMessage>();
  readonly #maxUnits: number;
  #units = 0;

  constructor(maxUnits: number) {
    this.#maxUnits = maxUnits;
  }

  /** The frame that this packet completes, if any. What is malformed or of an unknown kind is skipped. */
  take(packet: string): Frame | undefined {
    const afterReplica = packet.indexOf(' ') + 1;
    const afterPart = packet.indexOf(' ', afterReplica) + 1;
    const text = packet.slice(afterPart);
    const json = packet[afterReplica] === '-' ? text : this.#join(packet.slice(afterReplica, afterPart - 1), text);
    if (json === undefined) return undefined;
    try {
      return Frame.safeParse(JSON.parse(json)).data;
    } catch {
      return undefined;
    }
  }

  /** Forgets stale messages, and says whether any others are still arriving. */
  sweep(now = performance.now()): boolean {
    for (const [key, message] of this.#open) if (now - message.touchedAt > PART_WAIT_MS) this.#forget(key);
    return this.#open.size > 0;
  }

  #join(part: string, slice: string): string | undefined {
    const [key = '', ...numbers] = part.split('/');
    const [index = -1, count = 0] = numbers.map(Number);
    if (!Number.isInteger(index) || index < 0 || !(index < count && count <= this.#maxUnits / SMALL_UNITS)) return;
    // A slice keeps alive the whole body that it came in, so short ones would hold far more than they count for.
    if (index < count - 1 && slice.length < SLICE_UNITS - 1) return;
    const message = this.#open.get(key) ?? { slices: new Map<number, string>(), units: 0, touchedAt: 0 };
    this.#open.set(key, message);
    message.touchedAt = performance.now();
    if (message.slices.has(index)) return;
    message.slices.set(index, slice);
    message.units += slice.length;
    this.#units += slice.length;
    if (message.slices.size === count) {
      this.#forget(key);
      return Array.from({ length: count }, (_, at) => message.slices.get(at)).join('');
    }
    for (const oldest of this.#open.keys()) {
      if (this.#units <= this.#maxUnits && this.#open.size <= OPEN_MESSAGES) break;
      this.#forget(oldest);
    }
    return;
  }

  #forget(key: string): void {
    this.#units -= this.#open.get(key)?.units ?? 0;
    this.#open.delete(key);
  }
}
