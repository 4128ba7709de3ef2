import { sql } from 'kysely';
import type { StepOutcome, SweepState } from '../../contracts/sweeps.ts';
import { type Actor, Audit } from '../store/audit.ts';
import { isId, newId } from '../store/identifiers.ts';
import type { Sql } from '../store/schema.ts';
import type { SweepTables } from './tables.ts';

/** An admin keeps this many sweeps that have ended. Older ones go when the next begins. */
const KEPT_SWEEPS = 10;

export type Sweep = SweepTables['sweeps'];

export interface Step {
  sweepId: string;
  instanceId: string;
}

export interface Finding {
  outcome: Exclude<StepOutcome, 'pending'>;
  code?: string;
  diagnosis?: object;
}

/** All that a sweep is. The job queue holds nothing that cannot be read again from here. */
export class SweepStore {
  readonly #sql: Sql;
  readonly #audit: Audit;

  constructor(database: Sql, actor: Actor) {
    this.#sql = database;
    this.#audit = new Audit(database, actor);
  }

  begin(request: Pick<Sweep, 'directorId' | 'tokenId' | 'reason' | 'deadline'>): Promise<Sweep> {
    const sweep: Sweep = { ...request, id: newId('swp'), state: 'running', stoppedBy: null, startedAt: Date.now() };
    return this.#audit.change(
      async (transaction) => {
        const ended = transaction.selectFrom('sweeps').select('id').where('state', '!=', 'running');
        const own = ended.where('directorId', '=', sweep.directorId);
        const kept = own.orderBy('startedAt', 'desc').limit(KEPT_SWEEPS);
        await transaction.deleteFrom('sweeps').where('id', 'in', own).where('id', 'not in', kept).execute();
        await transaction.insertInto('sweeps').values(sweep).execute();
        const steps = transaction
          .selectFrom('instances')
          .select([sql.val(sweep.id).as('sweepId'), 'id', sql.lit('pending').as('outcome')]);
        await transaction
          .insertInto('sweepSteps')
          .columns(['sweepId', 'instanceId', 'outcome'])
          .expression(steps)
          .execute();
        return sweep;
      },
      ({ id, reason, deadline }) => ({ action: 'sweep.started', subject: id, detail: { reason, deadline } }),
    );
  }

  /** Does nothing to a sweep that has ended already. */
  async end(id: string, state: Exclude<SweepState, 'running'>, stoppedBy: string | null = null): Promise<void> {
    await this.#audit.change(
      (transaction) =>
        transaction
          .updateTable('sweeps')
          .set({ state, stoppedBy })
          .where('id', '=', id)
          .where('state', '=', 'running')
          .executeTakeFirst(),
      ({ numUpdatedRows }) =>
        numUpdatedRows > 0n ? { action: `sweep.${state}`, subject: id, detail: { stoppedBy } } : undefined,
    );
  }

  async byId(id: string): Promise<Sweep | undefined> {
    return isId(id) ? this.#sweeps().where('id', '=', id).executeTakeFirst() : undefined;
  }

  /** Newest first. */
  startedBy(directorId: string): Promise<Sweep[]> {
    return this.#sweeps().where('directorId', '=', directorId).orderBy('startedAt', 'desc').execute();
  }

  running(): Promise<Sweep[]> {
    return this.#sweeps().where('state', '=', 'running').execute();
  }

  async counts(sweepId: string): Promise<Record<StepOutcome, number>> {
    const rows = await this.#sql
      .selectFrom('sweepSteps')
      .select((row) => ['outcome', row.fn.countAll<number>().as('count')])
      .where('sweepId', '=', sweepId)
      .groupBy('outcome')
      .execute();
    const counts = { pending: 0, diagnosed: 0, offline: 0, refused: 0, failed: 0 };
    for (const { outcome, count } of rows) counts[outcome] = count;
    return counts;
  }

  async hasAny(sweepId: string, outcomes: StepOutcome[]): Promise<boolean> {
    const found = this.#steps(sweepId).select('outcome').where('outcome', 'in', outcomes).limit(1);
    return (await found.executeTakeFirst()) !== undefined;
  }

  /** Steps that have not been tried, and those whose instance was offline and has been seen since. */
  due(sweepId: string, limit: number): Promise<Step[]> {
    return this.#due(sweepId).select(['sweepId', 'instanceId']).limit(limit).execute();
  }

  /** The step's instance, if the step is still due. */
  dueInstance({ sweepId, instanceId }: Step) {
    return this.#due(sweepId)
      .select(['name', 'lastSeenAt', 'tries'])
      .where('instanceId', '=', instanceId)
      .executeTakeFirst();
  }

  /** A step may have run twice. The first answer from its instance stands, and a sweep that has ended takes none. */
  async record({ sweepId, instanceId }: Step, { outcome, code, diagnosis }: Finding, seenAt: number): Promise<void> {
    const running = this.#sql.selectFrom('sweeps').select('id').where('state', '=', 'running');
    await this.#sql
      .updateTable('sweepSteps')
      .set({ outcome, code: code ?? null, diagnosis: JSON.stringify(diagnosis ?? null), at: Date.now(), seenAt })
      .set((row) => ({ tries: row('tries', '+', 1) }))
      .where('sweepId', '=', sweepId)
      .where('instanceId', '=', instanceId)
      .where('outcome', 'in', ['pending', 'offline'])
      .where('sweepId', 'in', running)
      .execute();
  }

  /** By name. */
  results(sweepId: string, { after, limit }: { after: string; limit: number }) {
    return this.#steps(sweepId)
      .select(['name', 'outcome', 'code', 'at', 'diagnosis'])
      .where('name', '>', after)
      .orderBy('name')
      .limit(limit)
      .execute();
  }

  #sweeps() {
    return this.#sql.selectFrom('sweeps').selectAll();
  }

  #steps(sweepId: string) {
    return this.#sql
      .selectFrom('sweepSteps')
      .innerJoin('instances', 'instances.id', 'instanceId')
      .where('sweepId', '=', sweepId);
  }

  #due(sweepId: string) {
    return this.#steps(sweepId).where((row) => {
      const isBack = row('holder', 'is not', null).and('lastSeenAt', '!=', row.ref('seenAt'));
      return row('outcome', '=', 'pending').or(row('outcome', '=', 'offline').and(isBack));
    });
  }
}
