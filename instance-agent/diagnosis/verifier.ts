import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import type { Verification } from '../../contracts/admin-lane.ts';
import { within } from '../../contracts/waiting.ts';
import type { Checkpoint } from '../../contracts/witness.ts';

/** A diagnosis waits this long for a new check, and then makes do with the last one. */
const WAIT_MS = 3000;

/** After a check that outlasted the wait, the next starts only this many times its duration later. */
const REST_FACTOR = 10;

export interface Assignment {
  file: string;
  checkpoints: readonly Checkpoint[];
}

export type Finding = Omit<Verification, 'ageMs'>;

/** Verifies the journal off the agent's thread, one check at a time. */
export class Verifier {
  readonly #file: string;
  readonly #log: Logger;
  #last: { finding: Finding; beganAt: number } | undefined;
  #checking: Promise<void> | undefined;
  #restUntil = 0;

  constructor(file: string, log: Logger) {
    this.#file = file;
    this.#log = log;
  }

  async latest(checkpoints: readonly Checkpoint[]): Promise<Verification> {
    if (performance.now() >= this.#restUntil) await within(WAIT_MS, (this.#checking ??= this.#check(checkpoints)));
    if (!this.#last) return { state: 'pending', damagedSeq: null, ageMs: 0 };
    return { ...this.#last.finding, ageMs: Math.round(performance.now() - this.#last.beganAt) };
  }

  async #check(checkpoints: readonly Checkpoint[]): Promise<void> {
    const beganAt = performance.now();
    const finding = await this.#inWorker({ file: this.#file, checkpoints }).catch((error: unknown): Finding => {
      this.#log.error({ err: error }, 'The journal could not be verified');
      return { state: 'unreadable', damagedSeq: null };
    });
    const tookMs = performance.now() - beganAt;
    if (tookMs > WAIT_MS) this.#restUntil = performance.now() + REST_FACTOR * tookMs;
    this.#last = { finding, beganAt };
    this.#checking = undefined;
  }

  async #inWorker(workerData: Assignment): Promise<Finding> {
    const worker = new Worker(new URL('verify-worker.js', import.meta.url), { workerData });
    const posted = once(worker, 'message');
    // After the listener, which would hold the process open again.
    worker.unref();
    return (await posted)[0] as Finding;
  }
}
