import type { RecordAction } from '../../../contracts/record.ts';
import { isRefusal } from '../../../contracts/refusals.ts';
import type { Transaction } from '../../../journal/journal.ts';
import { Stopped } from '../../operations/operation.ts';
import type { Call } from '../source.ts';
import type { Host } from './host.ts';
import type { StepRow } from './step-log.ts';
import { returned, type StepOutcome, threw } from './step-outcome.ts';

/** Why an operation can take no further step. It decides how the operation ends, whatever the module does next. */
export interface Halt {
  status: 'cancelled' | 'interrupted' | 'failed';
  cause: string;
}

interface Step {
  position: number;
  name: string;
}

/**
 * The steps of one run of an operation. Those that an earlier run committed are answered from the journal, and the
 * rest are performed and journalled. They go one at a time, since only then is their order the same in every run.
 */
export class Steps {
  readonly #call: Call;
  readonly #host: Host;
  readonly #history: readonly StepRow[];
  #taken = 0;
  #current: (Step & { outcome: Promise<unknown> }) | undefined;
  #halt: Halt | undefined;

  constructor(call: Call, host: Host) {
    this.#call = call;
    this.#host = host;
    this.#history = host.stepLog.of(call.id);
    if (this.#history.at(-1)?.status === 'started') {
      this.#stop('interrupted', 'The agent stopped during a step that is not repeatable.');
    }
  }

  get halt(): Halt | undefined {
    return this.#halt;
  }

  /** Whether the journal has steps that this run has not reached. */
  get behind(): boolean {
    return this.#taken < this.#history.length;
  }

  step(name: string, work: () => unknown, repeatable: boolean): Promise<StepOutcome> {
    return this.#take(name, async (step) => {
      if (!repeatable) await this.#commit((tx) => tx.append(this.#draft('started', step)));
      const outcome = await this.#attempt(work);
      const { cancelled } = this.#call;
      if (cancelled !== undefined && 'error' in outcome) {
        throw this.#stop(repeatable ? 'cancelled' : 'interrupted', cancelled);
      }
      await this.#recordPerformed(step, outcome);
      return outcome;
    });
  }

  /** The action and the step that stands for it commit together, so a crash leaves both or neither. */
  apply(action: RecordAction): Promise<StepOutcome> {
    const target = 'key' in action ? `${action.domain}/${action.key}` : action.domain;
    return this.#take(`${action.type} ${target}`, (step) =>
      this.#commit((tx) => {
        const applied = this.#host.instance.record.apply(tx, this.#call.author, action, { createDomain: true });
        const outcome = isRefusal(applied)
          ? { error: { name: 'Refusal', code: applied.code, message: applied.message } }
          : returned(applied, Infinity);
        this.#append(tx, step, outcome);
        return outcome;
      }),
    );
  }

  /** Call it when the module's `run` is over. Waits for a step that `run` did not wait for. */
  async settle(): Promise<void> {
    while (this.#current) await this.#current.outcome.catch(() => {});
  }

  /** Takes no more steps. A repeatable one begins without a commit, so nothing else would stop it. */
  close(): void {
    this.#stop('cancelled', 'The call has ended.');
  }

  async #take(name: string, perform: (step: Step) => Promise<StepOutcome>): Promise<StepOutcome> {
    if (this.#current) {
      const remedy = 'Await each step, and do concurrent work inside one.';
      this.#stop('failed', `Step "${name}" began while step "${this.#current.name}" was running. ${remedy}`);
    }
    this.#checkRunning();
    const step = { position: this.#taken++, name };
    const committed = this.#history[step.position];
    // The work starts a microtask later, so that a step nested in it, or begun beside it, finds this one running.
    const outcome = Promise.resolve().then(() => {
      this.#checkRunning();
      return committed ? this.#replay(committed, step) : perform(step);
    });
    this.#current = { ...step, outcome };
    try {
      return await outcome;
    } finally {
      this.#current = undefined;
    }
  }

  #replay(committed: StepRow, { name, position }: Step): StepOutcome {
    if (committed.name !== name) {
      const change = `step ${position + 1} was "${committed.name}" and is now "${name}"`;
      throw this.#stop('interrupted', `The operation's steps changed while it was stopped: ${change}.`);
    }
    const outcome = this.#host.instance.operations.payload<StepOutcome>(committed.seq);
    if (!outcome) throw this.#stop('interrupted', `The value of step "${name}" is no longer kept.`);
    return outcome;
  }

  async #attempt(work: () => unknown): Promise<StepOutcome> {
    try {
      return returned(await work(), this.#host.limits.resultBytes);
    } catch (error) {
      return threw(error);
    }
  }

  /** Work that ran to its end is a fact, which a cancel does not keep out of the journal. It stops the next step. */
  async #recordPerformed(step: Step, outcome: StepOutcome): Promise<void> {
    const append = (tx: Transaction): void => this.#append(tx, step, outcome);
    try {
      await this.#call.commit(append).catch((error: unknown) => {
        if (this.#call.cancelled === undefined) throw error;
        return this.#host.instance.journal.commit(append);
      });
    } catch (error) {
      throw this.#unjournalled('interrupted', error);
    }
  }

  async #commit<Value>(work: (tx: Transaction) => Value): Promise<Value> {
    try {
      return await this.#call.commit((tx) => {
        this.#checkRunning();
        return work(tx);
      });
    } catch (error) {
      throw this.#unjournalled('failed', error);
    }
  }

  #append(tx: Transaction, step: Step, outcome: StepOutcome): void {
    const draft = this.#draft('error' in outcome ? 'failed' : 'succeeded', step);
    this.#host.instance.operations.appendWith(tx, draft, outcome);
  }

  #draft(status: StepRow['status'], { position, name }: Step) {
    const type = status === 'started' ? 'step.started' : 'step.committed';
    return { ...this.#call.author, type, data: { position, step: name, status } };
  }

  #checkRunning(): void {
    if (this.#halt) throw new Stopped(this.#halt.cause);
    if (this.#call.cancelled !== undefined) throw this.#stop('cancelled', this.#call.cancelled);
  }

  #unjournalled(status: Halt['status'], error: unknown): Stopped {
    if (error instanceof Stopped) return this.#stop('cancelled', error.message);
    this.#host.log.error({ err: error, callId: this.#call.id }, 'A step could not be journalled');
    return this.#stop(status, 'The instance could not write a step to its journal.');
  }

  /** The first reason stands. Returns the error to throw into the module. */
  #stop(status: Halt['status'], cause: string): Stopped {
    this.#halt ??= { status, cause };
    return new Stopped(this.#halt.cause);
  }
}
