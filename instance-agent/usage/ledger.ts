import type { Statement } from 'better-sqlite3';
import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Journal } from '../../journal/journal.ts';
import type { Author } from '../people/people.ts';
import type { Receipt } from './receipt.ts';

/** What a receipt is charged to. */
export interface Cause {
  author: Author;
  module: string;
  tool?: string | undefined;
  step?: string | undefined;
  domain?: string | undefined;
}

export class Ledger {
  readonly #journal: Journal;
  readonly #log: Logger;
  readonly #countBetweenSteps: Statement<[string], number>;

  constructor(journal: Journal, log: Logger) {
    this.#journal = journal;
    this.#log = log;
    this.#countBetweenSteps = journal.db
      .prepare<[string], number>('SELECT count(*) FROM usage WHERE operationId = ? AND step IS NULL')
      .pluck();
  }

  /**
   * The money is spent whatever became of the call, so this commits after a cancel too. Never rejects: a receipt that
   * the journal cannot take goes to the owner's log.
   */
  async record({ author, ...cause }: Cause, receipt: z.output<typeof Receipt>): Promise<void> {
    const draft = {
      ...author,
      type: 'usage.recorded',
      data: { ...cause, ...receipt, domain: receipt.domain ?? cause.domain },
    };
    try {
      await this.#journal.commit((tx) => tx.append(draft));
    } catch (error) {
      this.#log.error(
        { err: error, callId: author.operationId, receipt: draft },
        'A usage receipt could not be journalled',
      );
    }
  }

  /** How many receipts an operation has recorded outside its steps. A replay comes upon those again. */
  countBetweenSteps(operationId: string): number {
    return this.#countBetweenSteps.get(operationId) ?? 0;
  }
}
