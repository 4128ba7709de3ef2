import type { Logger } from 'pino';
import type { Frame } from '../contracts/frames.ts';

/** A reply that nobody has asked for in this long has lost its caller. */
const REPLY_KEEP_MS = 60_000;

/** A reply that left this recently may still be on its way, so a probe does not send it again. */
const IN_TRANSIT_MS = 500;

/** A reply that was asked for again this often cannot get through, and its caller is told so in place of it. */
const MAX_REMINDERS = 5;

export interface IncomingCall {
  id: string;
  peer: string;
  body: unknown;
  /** An earlier copy went to another process, which may have run it. */
  inherited: boolean;
  emit: (event: unknown) => void;
}

/** Resolves with the reply. It must not reject: a refusal is a value. */
export type Answerer = (call: IncomingCall) => Promise<unknown>;

/** Queues a frame's JSON for a peer, and says whether it could. `onTaken` runs when it has left the queue. */
export type Send = (peer: string, json: string, onTaken?: () => void) => boolean;

export interface CalleeOptions {
  answer: Answerer;
  send: Send;
  /** Past this many ids a call is passed over as if it were lost, so its caller sends it again. */
  maxCalls: number;
  maxKeptUnits: number;
  log: Logger;
}

interface Held {
  peer: string;
  reply?: string;
  reminders: number;
  /** When the reply last left. Infinite while it waits in a queue. */
  sentAt: number;
  wantedAt: number;
  /** A probed call may have a second copy on its way, so its id is remembered after the reply has arrived. */
  probed: boolean;
  received: boolean;
}

/** The answering half of per-call delivery: runs each id once, and keeps its reply until the caller has it. */
export class Callee {
  readonly #calls = new Map<string, Held>();
  readonly #missed = new Map<string, number>();
  readonly #options: CalleeOptions;
  #keptUnits = 0;

  constructor(options: CalleeOptions) {
    this.#options = options;
  }

  /** Calls that are running, or whose reply has not arrived yet. */
  get unsettled(): number {
    let count = 0;
    for (const held of this.#calls.values()) if (!held.received) count++;
    return count;
  }

  get idle(): boolean {
    return this.#calls.size === 0;
  }

  receive(peer: string, frame: Frame): void {
    if (frame.kind === 'received') return frame.ids.forEach((id) => this.#release(id));
    if (frame.kind !== 'call' && frame.kind !== 'probe') return;
    const held = this.#calls.get(frame.id);
    if (held) return this.#remind(frame.id, held);
    const { maxCalls } = this.#options;
    if (frame.kind === 'call') return this.#calls.size < maxCalls ? this.#run(peer, frame) : undefined;
    if (this.#missed.size >= maxCalls && !this.#missed.has(frame.id)) return;
    this.#missed.set(frame.id, performance.now());
    this.#options.send(peer, JSON.stringify({ kind: 'missing', id: frame.id }));
  }

  /** Sends every kept reply again, after a break in which some may have been lost. */
  resend(): void {
    for (const held of this.#calls.values()) if (held.sentAt !== Infinity) this.#sendReply(held);
  }

  sweep(now = performance.now()): void {
    for (const [id, at] of this.#missed) if (now - at > REPLY_KEEP_MS) this.#missed.delete(id);
    for (const [id, held] of this.#calls) {
      if ((held.reply !== undefined || held.received) && now - held.wantedAt > REPLY_KEEP_MS) this.#forget(id, held);
    }
  }

  #run(peer: string, { id, body, inherited = false }: Frame & { kind: 'call' }): void {
    const { answer, send, log } = this.#options;
    const held: Held = { peer, reminders: 0, sentAt: 0, wantedAt: 0, probed: this.#missed.delete(id), received: false };
    this.#calls.set(id, held);
    const emit = (event: unknown): void => void send(peer, JSON.stringify({ kind: 'event', id, body: event }));
    answer({ id, peer, body, inherited, emit })
      .then((reply) => this.#keep(held, JSON.stringify({ kind: 'reply', id, body: reply })))
      .catch((error: unknown) => {
        log.error({ err: error, callId: id }, 'A call could not be answered');
        this.#keep(held, noAnswer(id));
      });
  }

  #keep(held: Held, reply: string): void {
    this.#keptUnits += reply.length - (held.reply?.length ?? 0);
    held.reply = reply;
    held.wantedAt = performance.now();
    this.#sendReply(held);
    if (this.#keptUnits <= this.#options.maxKeptUnits) return;
    // Only a second sending is given up: a caller that asks again gets `missing`, and the layer above answers anew.
    for (const [id, other] of this.#calls) {
      if (other.reply !== undefined) this.#forget(id, other);
      if (this.#keptUnits <= this.#options.maxKeptUnits) return;
    }
  }

  #remind(id: string, held: Held): void {
    if (held.received) return;
    held.probed = true;
    held.wantedAt = performance.now();
    const overdue = held.reply !== undefined && held.wantedAt - held.sentAt > IN_TRANSIT_MS + held.reply.length / 1000;
    this.#options.send(held.peer, JSON.stringify({ kind: 'working', id }));
    if (!overdue) return;
    // A reply that found its queue full has not had its chance yet.
    if (held.sentAt === 0 || ++held.reminders !== MAX_REMINDERS) return this.#sendReply(held);
    this.#options.log.warn(
      { callId: id },
      'A reply does not reach its caller. Something on the way may limit its size',
    );
    this.#keep(held, noAnswer(id));
  }

  #sendReply(held: Held): void {
    if (held.reply === undefined) return;
    const queued = this.#options.send(held.peer, held.reply, () => (held.sentAt = performance.now()));
    held.sentAt = queued ? Infinity : 0;
  }

  #release(id: string): void {
    const held = this.#calls.get(id);
    if (held?.reply === undefined) return;
    this.#forget(id, held);
    if (held.probed) this.#calls.set(id, { ...held, reply: undefined, received: true });
  }

  #forget(id: string, held: Held): void {
    this.#keptUnits -= held.reply?.length ?? 0;
    this.#calls.delete(id);
  }
}

/** Ends the caller's wait, and says nothing about the call. */
function noAnswer(id: string): string {
  return JSON.stringify({ kind: 'reply', id, body: null });
}
