import type { Claimant } from '../../relay/hub/channels.ts';
import type { Sql } from './schema.ts';

/** Which replica holds each instance's channel. The epoch settles every race, so no clock has to be right. */
export class Presence {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Takes the channel at `expectedEpoch + 1`. False means that a newer channel, a join or a removal came first. */
  async claim(instanceId: string, expectedEpoch: number, replica: string, agent: Claimant): Promise<boolean> {
    const { numUpdatedRows } = await this.#atEpoch(instanceId, expectedEpoch)
      .set({ epoch: expectedEpoch + 1, holder: replica, ...agent, lastSeenAt: Date.now() })
      .executeTakeFirst();
    return numUpdatedRows > 0n;
  }

  /** Does nothing once the epoch has moved on, so a channel that ends late cannot unseat its successor. */
  async release(instanceId: string, epoch: number): Promise<void> {
    await this.#atEpoch(instanceId, epoch).set({ holder: null, lastSeenAt: Date.now() }).execute();
  }

  /** For a replica that is stopping: one statement, however many channels it holds. */
  async releaseAll(replica: string): Promise<void> {
    await this.#heldBy(replica).set({ holder: null, lastSeenAt: Date.now() }).execute();
  }

  async claimant(instanceId: string): Promise<string | null> {
    const row = await this.#sql
      .selectFrom('instances')
      .select('holder')
      .where('id', '=', instanceId)
      .executeTakeFirst();
    return row?.holder ?? null;
  }

  heldBy(replica: string): Promise<{ id: string; epoch: number }[]> {
    return this.#sql.selectFrom('instances').select(['id', 'epoch']).where('holder', '=', replica).execute();
  }

  /** Marks every instance that the replica holds as seen now. */
  async touch(replica: string): Promise<void> {
    await this.#heldBy(replica).set({ lastSeenAt: Date.now() }).execute();
  }

  #heldBy(replica: string) {
    return this.#sql.updateTable('instances').where('holder', '=', replica);
  }

  #atEpoch(instanceId: string, epoch: number) {
    return this.#sql.updateTable('instances').where('id', '=', instanceId).where('epoch', '=', epoch);
  }
}
