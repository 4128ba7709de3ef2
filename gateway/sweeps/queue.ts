import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { describeError } from '../../contracts/failure.ts';
import { createClient } from '../../relay/bus/redis-connection.ts';
import { troubleLog } from '../../relay/bus/trouble-log.ts';
import { FOLLOW_MS, type JobRedis, type SweepDriver } from './driver.ts';
import { type StepParts, Steps, STEPS_AT_ONCE } from './steps.ts';
import type { Step, Sweep } from './store.ts';

const QUEUE = 'sweeps';

/** Each replica offers each sweep's due steps to the queue this often, and this many of them. */
const FEED_MS = 1000;
const FEED_STEPS = 256;

/** A step whose replica has been silent this long is given to another. */
const LOCK_MS = 6000;

/** A connection this silent is replaced. An idle worker's read blocks for up to 10 s. */
const SILENCE_MS = 15_000;

/**
 * Runs steps as BullMQ jobs, on whichever replica is free. The store says what is due, and every replica keeps
 * offering that under the step's own job id. So a job that is queued is not doubled, and one that was lost, to a
 * flush, a failure or a replica's death, comes again.
 */
export class QueueDriver implements SweepDriver {
  readonly foreground = false;
  readonly #parts: StepParts;
  readonly #steps: Steps;
  readonly #redis: Redis;
  readonly #queue: Queue<Step>;
  readonly #worker: Worker<Step>;
  readonly #trouble: (error: unknown) => void;
  readonly #timer = setInterval(() => void (this.#feeding ??= this.#feed()), FEED_MS);
  #feeding: Promise<void> | undefined;

  constructor(parts: StepParts, { url, prefix }: JobRedis) {
    const warn = troubleLog(parts.log, 'Sweeps are held up');
    this.#trouble = (error) => warn(describeError(error));
    this.#parts = parts;
    this.#steps = new Steps(parts);
    // BullMQ needs commands to wait for Redis. Only one feed is under way at a time, so few do.
    this.#redis = createClient(url, { maxRetriesPerRequest: null, socketTimeout: SILENCE_MS }).on(
      'error',
      this.#trouble,
    );
    const shared = { connection: this.#redis, prefix, skipVersionCheck: true };
    this.#queue = new Queue<Step>(QUEUE, shared).on('error', this.#trouble);
    this.#worker = new Worker<Step>(QUEUE, ({ data }) => this.#steps.run(data), {
      ...shared,
      concurrency: STEPS_AT_ONCE,
      lockDuration: LOCK_MS,
      stalledInterval: LOCK_MS / 2,
      runRetryDelay: FEED_MS,
    })
      .on('error', this.#trouble)
      .on('failed', (_, error) => this.#trouble(error));
  }

  review(sweep: Sweep): Promise<boolean> {
    return this.#steps.review(sweep, ['pending', 'offline']);
  }

  async follow(sweep: Sweep): Promise<void> {
    if (sweep.state === 'running') await sleep(FOLLOW_MS);
  }

  /** Steps under way are left for another replica to repeat. BullMQ's own closing would wait for an absent Redis. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    const closed = Promise.allSettled([this.#worker.close(true), this.#queue.close()]);
    await Promise.race([closed, sleep(FEED_MS, undefined, { ref: false })]);
    this.#redis.disconnect();
  }

  async #feed(): Promise<void> {
    const { sweeps } = this.#parts.store;
    try {
      for (const sweep of await sweeps.running()) {
        const due = (await this.review(sweep)) ? await sweeps.due(sweep.id, FEED_STEPS) : [];
        if (due.length > 0) await this.#queue.addBulk(due.map(jobFor));
      }
    } catch (error) {
      this.#trouble(error);
    } finally {
      this.#feeding = undefined;
    }
  }
}

/** A finished job is removed, so that its id is free for the step's next try. */
function jobFor(step: Step) {
  const jobId = `${step.sweepId}-${step.instanceId}`;
  return { name: 'diagnose', data: step, opts: { jobId, removeOnComplete: true, removeOnFail: true } };
}
