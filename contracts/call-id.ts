import { hash, randomBytes } from 'node:crypto';

/*
 * A call id is also the id of its operation: `op_`, then in hex the time in milliseconds, a serial that is unique to
 * the minting process, and a mark of the holder. Ids sort by time, and one that the instance has never seen still
 * says whose it is and how old.
 */
const CALL_ID = /^op_[0-9a-f]{40}$/;
const TIME_DIGITS = 12;
const MARK_DIGITS = 12;
const SERIALS = 0x1_00_00_00;

const minter = randomBytes(5).toString('hex');
let serial = 0;

/** What ties an id to one Director on one instance. */
export function holderMark(instanceId: string, accountId: string): string {
  return hash('sha256', `${instanceId} ${accountId}`).slice(0, MARK_DIGITS);
}

/** Sorts before every id of that moment, and after every earlier one. */
export function firstIdAt(time: number): string {
  return `op_${time.toString(16).padStart(TIME_DIGITS, '0')}`;
}

export function mintCallId(mark: string, now = Date.now()): string {
  serial = (serial + 1) % SERIALS;
  return `${firstIdAt(now)}${minter}${serial.toString(16).padStart(6, '0')}${mark}`;
}

export function isHeldBy(id: string, mark: string): boolean {
  return CALL_ID.test(id) && id.endsWith(mark);
}

export function mintedAt(id: string): number {
  return Number.parseInt(id.slice('op_'.length, 'op_'.length + TIME_DIGITS), 16);
}
