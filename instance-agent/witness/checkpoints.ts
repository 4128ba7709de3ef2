import type { Logger } from 'pino';
import { describeError } from '../../contracts/failure.ts';
import { within } from '../../contracts/waiting.ts';
import { type Checkpoint, describeGap, type Testimony } from '../../contracts/witness.ts';
import { headOf, signHead, treeHeadOf } from '../../journal/checkpoint.ts';
import { consistencyProof } from '../../journal/merkle.ts';
import type { Instance } from '../instance.ts';
import type { AskGateway } from '../link/ask.ts';
import type { Enrolment } from '../link/enrolment.ts';
import type { History } from '../operations/lookup.ts';
import { journalGaps } from './gaps.ts';
import { HistoryStart, interruptOpenOperations } from './history.ts';

/** Rounds begin at least this far apart, and one that failed is repeated after this long. */
export const CHECKPOINT_EVERY_MS = 2000;

/** After a quiet time a round waits this long, so that one checkpoint covers a short call's start and its end. */
const GATHER_MS = 250;

/** Starting and stopping each wait this long for the gateway. */
const PATIENCE_MS = 2000;

export interface CheckpointsOptions {
  instance: Instance;
  enrolment: Enrolment;
  ask: AskGateway;
  history: History;
  log: Logger;
}

/** Has the gateway witness the journal as it grows. No write waits for it, and a refusal stops nothing. */
export class Checkpoints {
  /** Call it before operations are recovered: those of a journal that turns out to be an old copy are interrupted. */
  static async start(options: CheckpointsOptions): Promise<Checkpoints> {
    const checkpoints = new Checkpoints(options);
    await within(PATIENCE_MS, checkpoints.#run());
    checkpoints.#phase = 'serving';
    return checkpoints;
  }

  readonly #options: CheckpointsOptions;
  readonly #historyStart: HistoryStart;
  #phase: 'starting' | 'serving' | 'closed' = 'starting';
  /** Known only while the journal extends it. */
  #latest: Checkpoint | undefined;
  #round: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #beganAt = 0;
  #trouble: 'fork' | 'failure' | undefined;

  private constructor(options: CheckpointsOptions) {
    this.#options = options;
    this.#historyStart = new HistoryStart(options.instance, options.history);
    options.instance.journal.onCommitted(() => this.#schedule());
  }

  /** Offers what is still unwitnessed. */
  async close(): Promise<void> {
    const lastRound = async (): Promise<void> => {
      await this.#round;
      if (this.#isDue()) await this.#run();
    };
    await within(PATIENCE_MS, lastRound());
    this.#phase = 'closed';
    clearTimeout(this.#timer);
  }

  #isDue(): boolean {
    return this.#phase !== 'closed' && this.#latest?.size !== this.#options.instance.journal.reader.tree.lastSeq();
  }

  #schedule(): void {
    if (this.#timer || this.#round || !this.#isDue()) return;
    const delayMs = Math.max(GATHER_MS, this.#beganAt + CHECKPOINT_EVERY_MS - performance.now());
    this.#timer = setTimeout(() => void this.#run(), delayMs).unref();
  }

  #run(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#beganAt = performance.now();
    return (this.#round ??= this.#offer()
      .catch((error: unknown) => {
        this.#latest = undefined;
        if (this.#trouble === 'failure' || this.#phase === 'closed') return;
        this.#trouble = 'failure';
        this.#options.log.warn(`The journal is not being witnessed, trying again. ${describeError(error)}`);
      })
      .finally(() => {
        this.#round = undefined;
        this.#schedule();
      }));
  }

  async #offer(): Promise<void> {
    const { instance, enrolment, ask } = this.#options;
    const { tree } = instance.journal.reader;
    const { checkpoints, fork } = this.#latest ? { checkpoints: [this.#latest], fork: null } : await this.#consult();
    const head = headOf(tree.headAt(tree.lastSeq()));
    const latest = checkpoints.at(-1);
    const base = checkpoints.findLast((checkpoint) => tree.extends(treeHeadOf(checkpoint)));
    if (latest?.root === head.root) {
      [this.#latest, this.#trouble] = [latest, undefined];
      return;
    }
    // A forked agent that is idle only watches for a reset.
    if (base !== latest && fork?.offered.root === head.root && fork.witnessed.root === latest?.root) return;

    const proof = consistencyProof(tree.subtrees, base?.size ?? 0, head.size).map((hash) => hash.toString('hex'));
    const verdict = await ask('checkpoint', {
      signed: await signHead(head, enrolment),
      latest: latest?.serial ?? 0,
      base: base ? { serial: base.serial, proof } : null,
    });
    this.#latest = verdict.status === 'witnessed' ? verdict.checkpoint : undefined;
    if (this.#latest) this.#trouble = undefined;
  }

  /** Asks what the gateway has witnessed, and acts on a fork or a reset. */
  async #consult(): Promise<Testimony> {
    const { instance, enrolment, ask, log } = this.#options;
    const { journal } = instance;
    const testimony = await ask('testimony', {});
    const latest = testimony.checkpoints.at(-1);
    const forked = latest !== undefined && !journal.reader.tree.extends(treeHeadOf(latest));
    if (forked && this.#trouble !== 'fork') {
      this.#trouble = 'fork';
      log.error(
        `THE JOURNAL HAS FORKED: it does not extend the ${latest.size} entries that the gateway witnessed. Calls are ` +
          'still served, but nothing more is witnessed. Run "postern journal verify". If the cause is a restore or a ' +
          `rejoin, a manager can accept it with "postern witness reset ${enrolment.name} --reason TEXT".`,
      );
    }
    if (await this.#historyStart.learn(testimony, forked)) {
      // Once the agent serves, open operations are this run's own, or have been taken up already.
      await journal.commit((tx) => this.#phase === 'starting' && interruptOpenOperations(tx, instance));
    }
    for (const gap of await journalGaps(journal, testimony.gaps)) log.warn(describeGap(gap));
    return testimony;
  }
}
