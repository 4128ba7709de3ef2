import type { Checkpoint, Fork, Gap, Testimony } from '../../contracts/witness.ts';
import { atomically } from '../store/audit.ts';
import type { Sql } from '../store/schema.ts';
import type { WitnessTables } from './tables.ts';
import { outlivedBy } from './thinning.ts';

export type StoredCheckpoint = WitnessTables['checkpoints'];
export type StoredFork = WitnessTables['forks'];

/** The checkpoints, forks and gaps of every instance. */
export class Ledgers {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /**
   * Runs `work` in a transaction that holds the instance's row, so what it has read of the ledger still stands when it
   * writes, whatever other replicas do. `work` must await nothing but the ledger.
   */
  hold<Value>(instanceId: string, work: (ledger: Ledger) => Promise<Value>): Promise<Value> {
    return atomically(this.#sql, async (transaction) => {
      await transaction
        .updateTable('instances')
        .set((row) => ({ createdAt: row.ref('createdAt') }))
        .where('id', '=', instanceId)
        .execute();
      return work(new Ledger(transaction, instanceId));
    });
  }

  /** For reading alone. */
  of(instanceId: string): Pick<Ledger, 'latest' | 'checkpoints' | 'testimony'> {
    return new Ledger(this.#sql, instanceId);
  }
}

/** What the gateway has witnessed of one instance. */
export class Ledger {
  readonly #sql: Sql;
  readonly #id: string;

  constructor(sql: Sql, instanceId: string) {
    this.#sql = sql;
    this.#id = instanceId;
  }

  latest(): Promise<StoredCheckpoint | undefined> {
    return this.#standing().selectAll().orderBy('serial', 'desc').limit(1).executeTakeFirst();
  }

  /** Undefined if it was thinned or abandoned. */
  checkpoint(serial: number): Promise<StoredCheckpoint | undefined> {
    return this.#standing().selectAll().where('serial', '=', serial).executeTakeFirst();
  }

  /** Those that the journal must extend, oldest first. */
  checkpoints(): Promise<Checkpoint[]> {
    return this.#standing().select(['serial', 'size', 'root', 'at']).orderBy('serial').execute();
  }

  fork(): Promise<StoredFork | undefined> {
    return this.#sql.selectFrom('forks').selectAll().where('instanceId', '=', this.#id).executeTakeFirst();
  }

  async gaps(): Promise<Gap[]> {
    const query = this.#sql.selectFrom('gaps').select('json').where('instanceId', '=', this.#id).orderBy('serial');
    return (await query.execute()).map(({ json }) => JSON.parse(json) as Gap);
  }

  async testimony(): Promise<Testimony> {
    const checkpoints = await this.checkpoints();
    const fork = await this.fork();
    return {
      checkpoints,
      fork: fork ? (JSON.parse(fork.json) as Fork) : null,
      gaps: await this.gaps(),
      now: Date.now(),
    };
  }

  async append(checkpoint: StoredCheckpoint): Promise<void> {
    await this.#sql.insertInto('checkpoints').values(checkpoint).execute();
    const outlived = outlivedBy(checkpoint.serial);
    if (outlived.length === 0) return;
    await this.#sql
      .deleteFrom('checkpoints')
      .where('instanceId', '=', this.#id)
      .where('abandoned', '=', 0)
      .where('serial', 'in', outlived)
      .execute();
  }

  async remember(fork: StoredFork): Promise<void> {
    await this.#sql
      .insertInto('forks')
      .values(fork)
      .onConflict((conflict) => conflict.column('instanceId').doUpdateSet(fork))
      .execute();
  }

  /** Abandons the checkpoints after `base`, and goes on from `checkpoint`. */
  async cross(gap: Gap, base: number, checkpoint: StoredCheckpoint): Promise<void> {
    const instanceId = this.#id;
    await this.#sql
      .updateTable('checkpoints')
      .set({ abandoned: 1 })
      .where('instanceId', '=', instanceId)
      .where('serial', '>', base)
      .execute();
    await this.#sql.deleteFrom('forks').where('instanceId', '=', instanceId).execute();
    await this.#sql
      .insertInto('gaps')
      .values({ instanceId, serial: gap.serial, json: JSON.stringify(gap) })
      .execute();
    await this.append(checkpoint);
  }

  #standing() {
    return this.#sql.selectFrom('checkpoints').where('instanceId', '=', this.#id).where('abandoned', '=', 0);
  }
}
