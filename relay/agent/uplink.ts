import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { describeError } from '../../contracts/failure.ts';
import { AGENT_PATHS } from '../../contracts/frames.ts';
import { Outbox } from '../outbox.ts';
import type { Credentials } from './credentials.ts';

/** Small frames keep their order, and gather while the POST before them is out. Parts need no order. */
const POSTS_AT_ONCE = { small: 1, bulk: 3 };
const POST_TIMEOUT_MS = { small: 10_000, bulk: 60_000 };

/** A batch that fails after these pauses is dropped: whoever still wants it will probe. */
const RETRY_PAUSES_MS = [0, 50, 250];

/** Carries an agent's packets up, in batched POSTs that may land on any replica. */
export class Uplink {
  readonly outbox: Outbox;
  readonly #credentials: Credentials;
  readonly #url: URL;
  readonly #log: Logger;
  readonly #posting = { small: 0, bulk: 0 };

  constructor(credentials: Credentials, maxBulkUnits: number, log: Logger) {
    this.#credentials = credentials;
    this.#url = credentials.url(AGENT_PATHS.packets);
    this.#log = log;
    this.outbox = new Outbox(maxBulkUnits, () => {
      this.#pump('small');
      this.#pump('bulk');
    });
  }

  #pump(lane: 'small' | 'bulk'): void {
    while (this.#posting[lane] < POSTS_AT_ONCE[lane] && this.outbox[lane].units > 0) {
      this.#posting[lane]++;
      void this.#post(this.outbox[lane].take().join('\n'), POST_TIMEOUT_MS[lane]).then(() => {
        this.#posting[lane]--;
        this.#pump(lane);
      });
    }
  }

  async #post(body: string, timeoutMs: number): Promise<void> {
    let problem: string | undefined;
    for (const pauseMs of RETRY_PAUSES_MS) {
      if (pauseMs > 0) await sleep(pauseMs);
      try {
        const { status } = await this.#credentials.post(this.#url, { body, contentType: 'text/plain', timeoutMs });
        if (status === 204) return;
        problem = `HTTP ${status}`;
      } catch (error) {
        problem = describeError(error);
      }
    }
    this.#log.debug({ problem }, 'A batch of packets did not reach the gateway');
  }
}
