import { isDeepStrictEqual } from 'node:util';
import { type Admin, type Consent, Version } from '../../contracts/admin-lane.ts';
import type { Manifest } from '../../contracts/manifest.ts';
import type { Sql } from '../store/schema.ts';
import type { FleetTables } from './tables.ts';

/** A code's count starts again once it has not been seen for this long. */
const COUNT_MS = 86_400_000;

/** Holds until an instance has said otherwise. */
const DEFAULT_CONSENT: Consent = { adminAccess: 'diagnose', grantedUntil: null };

export type InstanceEvent = FleetTables['instanceEvents'];
export type OwedAccess = Omit<FleetTables['owedAccesses'], 'admin'> & { admin: Admin };
export type FleetRow = Awaited<ReturnType<FleetStore['page']>>[number];

/** What the gateway itself knows of its instances' health. */
export class FleetStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Every reconnect publishes, so it writes only a change. */
  async notePublished(instanceId: string, { agentVersion, consent = DEFAULT_CONSENT }: Manifest): Promise<void> {
    const facts = { instanceId, agentVersion: Version.parse(agentVersion), ...consent };
    if (isDeepStrictEqual({ ...(await this.#facts(instanceId)) }, facts)) return;
    await this.#sql
      .insertInto('instanceFacts')
      .values(facts)
      .onConflict((conflict) => conflict.column('instanceId').doUpdateSet(facts))
      .execute();
  }

  /** As last published. */
  async consent(instanceId: string): Promise<Consent> {
    return (await this.#facts(instanceId)) ?? DEFAULT_CONSENT;
  }

  /** By name. */
  page({ after, limit }: { after: string; limit: number }) {
    return this.#rows().where('instances.name', '>', after).orderBy('instances.name').limit(limit).execute();
  }

  row(instanceId: string): Promise<FleetRow | undefined> {
    return this.#rows().where('instances.id', '=', instanceId).executeTakeFirst();
  }

  /** One write for all. No two may have the same instance and slot. Those of a removed instance are left out. */
  async addEvents(events: InstanceEvent[]): Promise<void> {
    const ids = [...new Set(events.map(({ instanceId }) => instanceId))];
    const found = await this.#sql.selectFrom('instances').select('id').where('id', 'in', ids).execute();
    if (found.length === 0) return;
    const existing = new Set(found.map(({ id }) => id));
    await this.#sql
      .insertInto('instanceEvents')
      .values(events.filter(({ instanceId }) => existing.has(instanceId)))
      .onConflict((conflict) =>
        conflict.columns(['instanceId', 'slot']).doUpdateSet((row) => ({
          code: row.ref('excluded.code'),
          at: row.ref('excluded.at'),
          count: row
            .case()
            .when(row('instanceEvents.at', '>', Date.now() - COUNT_MS))
            .then(row('instanceEvents.count', '+', row.ref('excluded.count')))
            .else(row.ref('excluded.count'))
            .end(),
        })),
      )
      .execute();
  }

  /** Newest first. */
  events(instanceId: string): Promise<InstanceEvent[]> {
    return this.#sql
      .selectFrom('instanceEvents')
      .selectAll()
      .where('instanceId', '=', instanceId)
      .orderBy('at', 'desc')
      .orderBy('kind')
      .execute();
  }

  async owe(access: OwedAccess): Promise<void> {
    await this.#sql
      .insertInto('owedAccesses')
      .values({ ...access, admin: JSON.stringify(access.admin) })
      .execute();
  }

  /** Oldest first. */
  async owedTo(instanceId: string): Promise<OwedAccess[]> {
    const rows = await this.#sql
      .selectFrom('owedAccesses')
      .selectAll()
      .where('instanceId', '=', instanceId)
      .orderBy('id')
      .execute();
    return rows.map((row) => ({ ...row, admin: JSON.parse(row.admin) as Admin }));
  }

  /** The instances that are owed an access, among those whose channel the replica holds. */
  async owedAmongHeld(replica: string): Promise<string[]> {
    const rows = await this.#sql
      .selectFrom('owedAccesses')
      .innerJoin('instances', 'instances.id', 'instanceId')
      .select('instanceId')
      .distinct()
      .where('holder', '=', replica)
      .execute();
    return rows.map(({ instanceId }) => instanceId);
  }

  async markJournalled(accessId: string): Promise<void> {
    await this.#sql.deleteFrom('owedAccesses').where('id', '=', accessId).execute();
  }

  #facts(instanceId: string) {
    return this.#sql.selectFrom('instanceFacts').selectAll().where('instanceId', '=', instanceId).executeTakeFirst();
  }

  #rows() {
    return this.#sql
      .selectFrom('instances')
      .innerJoin('directors', 'directors.id', 'instances.ownerId')
      .leftJoin('instanceFacts', 'instanceFacts.instanceId', 'instances.id')
      .select(['instances.id', 'instances.name', 'ownerId', 'directors.name as owner', 'directors.role as ownerRole'])
      .select(['holder', 'lastSeenAt', 'agentVersion', 'adminAccess']);
  }
}
