import type { Statement } from 'better-sqlite3';
import type { Journal, Projection } from '../../../journal/journal.ts';

/** A sentence names this many of the latest steps. */
const NAMED_STEPS = 5;

export interface StepRow {
  name: string;
  status: 'started' | 'succeeded' | 'failed';
  /** The entry that gave it this status. The step's value or error is stored beside that entry. */
  seq: number;
}

/**
 * | Entry | Says |
 * |---|---|
 * | `step.started` | A step that must not run twice is about to run. |
 * | `step.committed` | A step has ended, with that `status`. If it was an action, that is in the same transaction. |
 */
export const stepsProjection: Projection = {
  tables: ['steps'],
  prepare(db) {
    const put = db.prepare(
      'INSERT OR REPLACE INTO steps (operationId, position, name, status, seq) VALUES (?, ?, ?, ?, ?)',
    );
    return ({ seq, type, operationId, data }) => {
      if (type.startsWith('step.')) put.run(operationId, data.position, data.step, data.status, seq);
    };
  },
};

/** The steps of operations, as the journal has them. */
export class StepLog {
  readonly #of: Statement<[string], StepRow>;

  constructor({ db }: Journal) {
    this.#of = db.prepare('SELECT name, status, seq FROM steps WHERE operationId = ? ORDER BY position');
  }

  of(operationId: string): StepRow[] {
    return this.#of.all(operationId);
  }

  /** What is known of an operation's steps, in sentences. Nothing if it has none on record. */
  describe(operationId: string): string | undefined {
    const steps = this.of(operationId);
    const last = steps.at(-1);
    if (!last) return undefined;
    const ended = steps.filter(({ status }) => status !== 'started');
    const named = ended
      .slice(-NAMED_STEPS)
      .map(({ name, status }) => `"${name}"${status === 'failed' ? ' (failed)' : ''}`);
    if (ended.length > NAMED_STEPS) named.unshift(`${ended.length - NAMED_STEPS} earlier`);
    const committed = `Steps committed: ${named.join(', ') || 'none'}.`;
    return last.status === 'started'
      ? `Step "${last.name}" began, and its outcome is unknown. ${committed}`
      : committed;
  }
}
