import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { FOLLOW_MS, type SweepDriver } from './driver.ts';
import { type StepParts, Steps, STEPS_AT_ONCE } from './steps.ts';
import type { Step, Sweep } from './store.ts';

/** Without Redis, steps start only while someone follows the sweep, and it does not wait for offline instances. */
export class ForegroundDriver implements SweepDriver {
  readonly foreground = true;
  readonly #parts: StepParts;
  readonly #steps: Steps;
  /** A slow step outlasts the call that started it, and keeps its place here. */
  readonly #underWay = new Map<string, Promise<void>>();

  constructor(parts: StepParts) {
    this.#parts = parts;
    this.#steps = new Steps(parts);
  }

  review(sweep: Sweep): Promise<boolean> {
    return this.#steps.review(sweep, ['pending']);
  }

  async follow({ id }: Sweep): Promise<void> {
    const { sweeps } = this.#parts.store;
    const timeUp = sleep(FOLLOW_MS, 'time up');
    do {
      // SQLite answers within the turn, so steps that need no agent would otherwise hold up the whole replica.
      await nextTurn();
      const sweep = await sweeps.byId(id);
      if (!sweep || !(await this.review(sweep))) return;
      for (const step of await sweeps.due(id, 2 * STEPS_AT_ONCE)) this.#start(step);
    } while ((await Promise.race([timeUp, ...this.#underWay.values()])) !== 'time up');
  }

  async close(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }

  #start(step: Step): void {
    const key = `${step.sweepId} ${step.instanceId}`;
    if (this.#underWay.has(key) || this.#underWay.size >= STEPS_AT_ONCE) return;
    const running = this.#steps
      .run(step)
      .catch((error: unknown) => {
        this.#parts.log.warn({ err: error, ...step }, 'A step of a sweep will be repeated');
        return sleep(FOLLOW_MS);
      })
      .finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, running);
  }
}
