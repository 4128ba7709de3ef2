import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Hello } from '../../contracts/frames.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Answerer, Send } from '../callee.ts';
import { type Delivery, type Route, TICK_MS } from '../caller.ts';
import { bufferUnits, Endpoint } from '../endpoint.ts';
import { toPackets } from '../packets.ts';
import type { Credentials } from './credentials.ts';
import { holdDownlink } from './downlink.ts';
import { Retries } from './retries.ts';
import { Uplink } from './uplink.ts';

/** When the wall clock runs this far ahead of the monotonic one, the machine has slept and its connections are dead. */
const SLEEP_MS = 5000;

/** With no call under way, the only thing to look for is sleep. */
const IDLE_TICK_MS = 1000;

export interface AgentChannelOptions {
  credentials: Credentials;
  answer: Answerer;
  onHello: (hello: Hello) => void;
  /** The gateway itself has turned this agent away, as it does while another holds the channel. */
  onRefused?: () => void;
  limits: Limits;
  log: Logger;
}

/** The agent's end of the relay. It only ever connects outwards, and does so again for as long as it runs. */
export class AgentChannel {
  readonly #options: AgentChannelOptions;
  readonly #endpoint: Endpoint;
  readonly #send: Send;
  readonly #retries: Retries;
  readonly #idleTimer = setInterval(() => this.#tick(), IDLE_TICK_MS);
  #tickDue = false;
  readonly #supervising: Promise<void>;
  /** Ends the present stream, or the wait for the next. */
  #attempt = new AbortController();
  #wallLeadMs = Date.now() - performance.now();
  #stopped = false;
  #route: Route | undefined;
  #pulse: NodeJS.Timeout | undefined;
  #clockOffsetMs = Date.now() - performance.now();

  constructor(options: AgentChannelOptions) {
    const { credentials, answer, limits, log } = options;
    const { outbox } = new Uplink(credentials, 4 * bufferUnits(limits), log);
    this.#options = options;
    this.#retries = new Retries(limits);
    this.#send = (replica, json, onTaken) => outbox.push(toPackets(replica, json), onTaken);
    this.#endpoint = new Endpoint({ route: () => this.#route, send: this.#send, answer, limits, log });
    this.#supervising = this.#supervise();
  }

  get connected(): boolean {
    return this.#route !== undefined;
  }

  get batched(): boolean {
    return this.#retries.batched();
  }

  /** The time by the gateway's clock, unmoved when this machine's is set. It errs ahead, by the time to connect. */
  now(): number {
    return performance.now() + this.#clockOffsetMs;
  }

  /** Asks the replica that holds the channel. Only for requests that are safe to repeat. */
  ask(body: unknown): Promise<Delivery> {
    this.#wake();
    return this.#endpoint.caller.call(randomUUID(), body, { waitMs: this.#options.limits.agentWaitMs });
  }

  /** Waits up to `graceMs` for replies to reach their callers, then disconnects. */
  async close(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    while (this.connected && this.#endpoint.callee.unsettled > 0 && performance.now() < deadline) await sleep(20);
    this.#stopped = true;
    this.#attempt.abort('The agent is stopping.');
    clearInterval(this.#idleTimer);
    this.#endpoint.caller.abandonAll();
    await this.#supervising;
  }

  async #supervise(): Promise<void> {
    const { credentials, limits, log } = this.#options;
    let resuming = false;
    let lastCause: string | undefined;
    while (!this.#stopped) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      const { batched } = this;
      const triedAt = performance.now();
      let connectedAt: number | undefined;
      const ending = await holdDownlink({
        credentials,
        resuming,
        batched,
        deadMs: limits.channelDeadMs,
        signal,
        onPacket: (packet) => {
          this.#wake();
          this.#endpoint.receive(packet);
        },
        onHeartbeat: ({ returnWindowMs }) => (this.#retries.returnWindowMs = returnWindowMs),
        onHello: (hello) => {
          connectedAt = performance.now();
          resuming = true;
          lastCause = undefined;
          if (batched)
            log.warn('Something on the way to the gateway buffers responses, so the channel is fetched in batches.');
          this.#greet(hello, triedAt);
        },
      });
      this.#route = undefined;
      clearInterval(this.#pulse);
      if (this.#stopped) return;
      const { cause, refused } = ending;
      if (refused) this.#options.onRefused?.();
      if (cause !== lastCause) log[refused ? 'error' : 'warn'](`No channel to the gateway, trying again. ${cause}`);
      lastCause = cause;
      const now = performance.now();
      const delayMs = this.#retries.after({
        ...ending,
        tookMs: now - triedAt,
        heldMs: connectedAt && now - connectedAt,
      });
      await sleep(delayMs, undefined, { signal }).catch(() => {});
    }
  }

  #wake(): void {
    if (this.#tickDue) return;
    this.#tickDue = true;
    setTimeout(() => {
      this.#tickDue = false;
      this.#tick();
    }, TICK_MS);
  }

  #tick(): void {
    if (this.#endpoint.tick() && !this.#stopped) this.#wake();
    const leadMs = Date.now() - performance.now();
    if (leadMs - this.#wallLeadMs > SLEEP_MS) this.#attempt.abort('The machine has been asleep.');
    this.#wallLeadMs = leadMs;
  }

  #greet(hello: Hello, triedAt: number): void {
    const route = { boot: hello.replica, send: (json: string) => this.#send(hello.replica, json) };
    this.#route = route;
    // The hello may be read seconds late. A clock that was behind by as much would find every assertion premature.
    this.#clockOffsetMs = hello.now - triedAt;
    this.#pulse = setInterval(() => route.send(JSON.stringify({ kind: 'pulse' })), hello.heartbeatMs);
    this.#options.log.info('Connected to the gateway');
    this.#options.onHello(hello);
    this.#endpoint.callee.resend();
    this.#endpoint.caller.tick();
  }
}
