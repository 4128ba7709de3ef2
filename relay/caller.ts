import type { Frame } from '../contracts/frames.ts';
import { InFlight } from '../contracts/in-flight.ts';

/** How often `tick` should run. */
export const TICK_MS = 100;

/** A call is probed after this much silence: soon at first, seldom once the callee has said that it is working. */
const FIRST_PROBE_MS = 1000;
const LATER_PROBE_MS = 4000;

/** A call whose probes go unanswered for this long is given up. */
const SILENCE_MS = 15_000;
const MAX_SENDINGS = 6;

/** A large call is not sent again until a link of this speed would have carried it. */
const SLOW_LINK_UNITS_PER_MS = 128;

/** The way to the callee as it is now. A new connection is a new object. */
export interface Route {
  /** Names the callee's process. */
  boot: string;
  send(json: string): boolean;
}

/** `unsent` promises that no copy left this process. `lost` promises nothing. */
export type Delivery = { status: 'replied'; body: unknown } | { status: 'unsent' | 'full' | 'lost' };

export interface CallOptions {
  /** How long the call may go without a route. */
  waitMs: number;
  onEvent?: ((event: unknown) => void) | undefined;
}

interface Pending extends CallOptions {
  id: string;
  json: string;
  settle: (delivery: Delivery) => void;
  route: Route | undefined;
  firstBoot: string | undefined;
  sendings: number;
  resendAfter: number;
  routedAt: number;
  heardAt: number;
  probeAt: number;
}

/** The calling half of per-call delivery, towards one peer: sends a call again until the callee has it. */
export class Caller {
  readonly #pending = new InFlight<string, Pending>();
  readonly #route: () => Route | undefined;
  readonly #maxCalls: number;
  readonly #maxUnits: number;
  #units = 0;
  #received: string[] = [];

  constructor(route: () => Route | undefined, bounds: { maxCalls: number; maxUnits: number }) {
    this.#route = route;
    this.#maxCalls = bounds.maxCalls;
    this.#maxUnits = bounds.maxUnits;
  }

  get idle(): boolean {
    return this.#pending.size === 0 && this.#received.length === 0;
  }

  call(id: string, body: unknown, { waitMs, onEvent }: CallOptions): Promise<Delivery> {
    const json = JSON.stringify({ kind: 'call', id, body });
    const full = this.#pending.size >= this.#maxCalls || (this.#units > this.#maxUnits && json.length > 4096);
    if (full) return Promise.resolve({ status: 'full' });
    return new Promise((settle) => {
      const now = performance.now();
      const call: Pending = {
        id,
        json,
        settle,
        waitMs,
        onEvent,
        route: undefined,
        firstBoot: undefined,
        sendings: 0,
        resendAfter: now,
        routedAt: now,
        heardAt: now,
        probeAt: now,
      };
      this.#pending.set(id, call);
      this.#units += json.length;
      const route = this.#route();
      if (route) this.#send(call, route, now);
    });
  }

  /** Stops delivering a call. It may run all the same, if a copy has left. */
  abandon(id: string): void {
    const call = this.#pending.get(id);
    if (call) this.#giveUp(call);
  }

  abandonAll(): void {
    for (const call of this.#pending.values()) this.#giveUp(call);
  }

  receive(frame: Frame): void {
    if (frame.kind === 'call' || frame.kind === 'probe' || !('id' in frame)) return;
    if (frame.kind === 'reply') this.#received.push(frame.id);
    const call = this.#pending.get(frame.id);
    if (!call) return;
    if (frame.kind === 'reply') return this.#settle(call, { status: 'replied', body: frame.body });
    const now = performance.now();
    call.heardAt = now;
    if (frame.kind === 'event') return call.onEvent?.(frame.body);
    if (frame.kind === 'working') return void (call.probeAt = now + LATER_PROBE_MS);
    // A `missing` that comes this soon is about an earlier copy.
    if (now < call.resendAfter) return;
    if (call.sendings >= MAX_SENDINGS) this.#giveUp(call);
    else if (call.route) this.#send(call, call.route, now);
  }

  /** Moves every call along. Run it each `TICK_MS`, and when the route changes. */
  tick(now = performance.now()): void {
    if (this.idle) return;
    const route = this.#route();
    const ids = this.#received.splice(0);
    if (ids.length > 0) route?.send(JSON.stringify({ kind: 'received', ids }));
    for (const call of this.#pending.values()) {
      if (route) this.#advance(call, route, now);
      else if (now - call.routedAt > call.waitMs) this.#giveUp(call);
    }
  }

  #advance(call: Pending, route: Route, now: number): void {
    call.routedAt = now;
    if (call.sendings === 0) return this.#send(call, route, now);
    if (call.route !== route) Object.assign(call, { route, heardAt: now, probeAt: now, resendAfter: now });
    if (now - call.heardAt > SILENCE_MS) return this.#giveUp(call);
    if (now < call.probeAt) return;
    call.probeAt = now + FIRST_PROBE_MS;
    route.send(JSON.stringify({ kind: 'probe', id: call.id }));
  }

  #send(call: Pending, route: Route, now: number): void {
    const inherited = (call.firstBoot ?? route.boot) !== route.boot;
    if (!route.send(inherited ? `{"inherited":true,${call.json.slice(1)}` : call.json)) {
      if (call.sendings === 0) this.#settle(call, { status: 'full' });
      return;
    }
    call.route = route;
    call.firstBoot ??= route.boot;
    call.sendings++;
    call.heardAt = now;
    call.probeAt = now + FIRST_PROBE_MS;
    call.resendAfter = now + Math.max(FIRST_PROBE_MS, call.json.length / SLOW_LINK_UNITS_PER_MS);
  }

  #giveUp(call: Pending): void {
    this.#settle(call, { status: call.sendings === 0 ? 'unsent' : 'lost' });
  }

  #settle(call: Pending, delivery: Delivery): void {
    this.#pending.delete(call.id);
    this.#units -= call.json.length;
    call.settle(delivery);
  }
}
