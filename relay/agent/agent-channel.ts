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
import { HELLO_WAIT_MS, holdDownlink } from './downlink.ts';
import { Uplink } from './uplink.ts';

/** A channel that lasted this long was healthy, so the next reconnect starts from the shortest wait. */
const HEALTHY_MS = 2000;

/** A proxy that buffered may have been mended, so a reconnect after this long tries a plain stream again. */
const BATCHED_FOR_MS = 3_600_000;

/** For this long after it was down, a gateway that is slow to say hello is taken to be busy with returning agents. */
const CROWDED_FOR_MS = 45_000;

/** A crowd that came straight back would time out again. This many failures spread it over 16 s, by default. */
const CROWDED_FAILURES = 6;

/** When the wall clock runs this far ahead of the monotonic one, the machine has slept and its connections are dead. */
const SLEEP_MS = 5000;

/** With no call under way, the only thing to look for is sleep. */
const IDLE_TICK_MS = 1000;

export interface AgentChannelOptions {
  credentials: Credentials;
  answer: Answerer;
  onHello: (hello: Hello) => void;
  limits: Limits;
  log: Logger;
}

/** Full jitter: anywhere under a ceiling that doubles, so that agents that dropped together return apart. */
export function reconnectDelayMs(failures: number, limits: Limits, random = Math.random()): number {
  return random * Math.min(limits.reconnectMaxMs, limits.reconnectMinMs * 2 ** failures);
}

/** The agent's end of the relay. It only ever connects outwards, and does so again for as long as it runs. */
export class AgentChannel {
  readonly #options: AgentChannelOptions;
  readonly #endpoint: Endpoint;
  readonly #send: Send;
  readonly #idleTimer = setInterval(() => this.#tick(), IDLE_TICK_MS);
  #busyTimer: NodeJS.Timeout | undefined;
  readonly #supervising: Promise<void>;
  /** Ends the present stream, or the wait for the next. */
  #attempt = new AbortController();
  #wallLeadMs = Date.now() - performance.now();
  #batchedUntil = 0;
  #stopped = false;
  #route: Route | undefined;
  #pulse: NodeJS.Timeout | undefined;
  #clockOffsetMs = Date.now() - performance.now();

  constructor(options: AgentChannelOptions) {
    const { credentials, answer, limits, log } = options;
    const { outbox } = new Uplink(credentials, 4 * bufferUnits(limits), log);
    this.#options = options;
    this.#send = (replica, json, onTaken) => outbox.push(toPackets(replica, json), onTaken);
    this.#endpoint = new Endpoint({ route: () => this.#route, send: this.#send, answer, limits, log });
    this.#supervising = this.#supervise();
  }

  get connected(): boolean {
    return this.#route !== undefined;
  }

  /** Whether the channel is fetched in batches, because something on the way holds a stream back. */
  get batched(): boolean {
    return this.#batchedUntil > performance.now();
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
    let downAt = -Infinity;
    for (let failures = 0; !this.#stopped; failures++) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      const { batched } = this;
      const triedAt = performance.now();
      let connectedAt = Infinity;
      const { cause, refused, unreached, reconnectInMs } = await holdDownlink({
        credentials,
        resuming,
        batched,
        deadMs: limits.channelDeadMs,
        signal,
        onPacket: (packet) => {
          this.#wake();
          this.#endpoint.receive(packet);
        },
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
      // A long wait without a hello is what a proxy that buffers looks like, whoever gave up first.
      const slow = connectedAt === Infinity && !unreached && performance.now() - triedAt > HELLO_WAIT_MS / 2;
      if (resuming && !batched && (reconnectInMs || (connectedAt === Infinity && !slow))) downAt = performance.now();
      const heldUp = slow && performance.now() - downAt > CROWDED_FOR_MS;
      if (heldUp) this.#batchedUntil = batched ? 0 : performance.now() + BATCHED_FOR_MS;
      if (cause !== lastCause) log[refused ? 'error' : 'warn'](`No channel to the gateway, trying again. ${cause}`);
      lastCause = cause;
      if (reconnectInMs !== undefined || performance.now() - connectedAt > HEALTHY_MS) failures = 0;
      if (slow && resuming && (batched || !heldUp)) failures = Math.max(failures, CROWDED_FAILURES);
      const delayMs =
        (heldUp && !batched ? 0 : reconnectInMs) ?? reconnectDelayMs(refused ? Infinity : failures, limits);
      await sleep(delayMs, undefined, { signal }).catch(() => {});
    }
  }

  #wake(): void {
    this.#busyTimer ??= setTimeout(() => {
      this.#busyTimer = undefined;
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
