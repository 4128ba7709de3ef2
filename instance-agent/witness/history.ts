import type { Testimony } from '../../contracts/witness.ts';
import type { Transaction } from '../../journal/journal.ts';
import type { Instance } from '../instance.ts';
import type { History } from '../operations/lookup.ts';

const NOTE = 'history';

interface HistoryNote {
  startsAt: number;
  /** `startsAt` is the time of a restore by this machine's clock. Ids carry the gateway's, which has yet to be read. */
  provisional?: true;
  /** The checkpoint that the journal was last found to contradict. */
  forkedFrom?: number | undefined;
}

/** Journals that the folder was restored, and keeps whatever was under way in the backup from running again. */
export function markRestored(instance: Instance, backupAt: string): Promise<number> {
  return instance.journal.commit((tx) => {
    tx.append({ type: 'instance.restored', actor: null, via: { kind: 'cli' }, data: { backupAt } });
    instance.notes.set(NOTE, { startsAt: Date.now(), provisional: true } satisfies HistoryNote);
    return interruptOpenOperations(tx, instance);
  });
}

/** Even one that was still waiting may have run in the history that was lost. Returns how many there were. */
export function interruptOpenOperations(tx: Transaction, { operations }: Instance): number {
  const reason = 'The instance went back to an earlier copy of its data, so how the call ended is not known.';
  const open = operations.unfinished();
  for (const row of open) operations.finish(tx, operations.authorOf(row), row.tool, { status: 'interrupted', reason });
  return open.length;
}

/** Keeps `history.startsAt`, before which the journal may lack calls that ran. */
export class HistoryStart {
  readonly #instance: Instance;
  readonly #history: History;
  #note: HistoryNote | undefined;

  constructor(instance: Instance, history: History) {
    this.#instance = instance;
    this.#history = history;
    this.#note = instance.notes.get(NOTE);
    // Until the witness has spoken, a folder that is new may be one that took over from another.
    history.startsAt = this.#note?.startsAt ?? Date.now();
  }

  /** Takes in what the witness says. Returns whether this is the first sign that entries have been lost. */
  async learn({ checkpoints, now }: Testimony, forked: boolean): Promise<boolean> {
    const known = this.#note;
    const forkedFrom = forked ? checkpoints.at(-1)?.serial : known?.forkedFrom;
    const lost = forkedFrom !== known?.forkedFrom;
    if (known && !known.provisional && !lost) return false;
    const note = { startsAt: lost || known?.provisional ? now : 0, forkedFrom };
    this.#history.startsAt = note.startsAt;
    await this.#instance.journal.commit(() => this.#instance.notes.set(NOTE, note));
    this.#note = note;
    return lost;
  }
}
