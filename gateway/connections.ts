import type { Server, ServerResponse } from 'node:http';
import { Server as Listener } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { AGENT_PATHS } from '../contracts/frames.ts';
import { InFlight } from '../contracts/in-flight.ts';
import { whenItHasTheConnection } from './pipelining.ts';

/** A turn of the event loop that is this short leaves a new connection little time to arrive unseen. */
const SHORT_TURN_MS = 0.1;
const LULL_WAIT_MS = 1000;

/** Takes a server out of service without losing a request, which a balancer could not safely send elsewhere. */
export class Connections {
  readonly #server: Server;
  /** Callers' requests, from their first byte. Agents' are left out: they repeat what is lost. */
  readonly #unanswered = new InFlight<number, ServerResponse>();
  #requests = 0;
  #accepted = 0;
  #askedAt = -Infinity;

  constructor(server: Server) {
    this.#server = server;
    server.on('connection', () => this.#accepted++);
    server.prependListener('request', ({ url = '' }, response) => {
      if (url.startsWith(AGENT_PATHS.packets) || url.startsWith(AGENT_PATHS.channel)) return;
      if (!server.listening) response.shouldKeepAlive = false;
      this.#askedAt = performance.now();
      whenItHasTheConnection(response, () => {
        const serial = this.#requests++;
        this.#unanswered.set(serial, response);
        response.on('close', () => this.#unanswered.delete(serial));
      });
    });
  }

  /**
   * Refuses new connections, and waits up to `graceMs` until callers have been answered and silent for `quietMs`.
   * Each open connection is closed by its next response, since closing an idle one may cross a request on its way.
   * The agents' connections live on.
   */
  async retire(graceMs: number, quietMs: number): Promise<void> {
    await this.#lull();
    // The HTTP server's own `close` would end idle connections.
    Listener.prototype.close.call(this.#server);
    for (const response of this.#unanswered.values()) response.shouldKeepAlive = false;
    const deadline = performance.now() + graceMs;
    const isBusy = () => this.#unanswered.size > 0 || performance.now() - this.#askedAt < quietMs;
    while (isBusy() && performance.now() < deadline) await sleep(20);
  }

  /** The kernel resets whatever waits to be accepted when the listener closes, so that needs a moment when none does. */
  async #lull(): Promise<void> {
    const deadline = performance.now() + LULL_WAIT_MS;
    await nextTurn();
    for (let calm = false; !calm && performance.now() < deadline;) {
      const [accepted, since] = [this.#accepted, performance.now()];
      await nextTurn();
      calm = this.#accepted === accepted && performance.now() - since < SHORT_TURN_MS;
    }
  }
}
