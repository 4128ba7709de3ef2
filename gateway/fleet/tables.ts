import type { ColumnDefinitionBuilder as Column, SchemaModule } from 'kysely';
import type { Consent } from '../../contracts/admin-lane.ts';

export interface FleetTables {
  /** The little of a manifest that the lane needs, so that listing a fleet reads no catalogue. */
  instanceFacts: { instanceId: string; agentVersion: string } & Consent;
  /** Bounded by its key: a new event takes the `slot` of an old one. */
  instanceEvents: {
    instanceId: string;
    slot: string;
    kind: 'connected' | 'disconnected' | 'refused';
    code: string | null;
    count: number;
    at: number;
  };
  /** Accesses that the instance has yet to journal. `admin` is JSON. */
  owedAccesses: {
    id: string;
    instanceId: string;
    admin: string;
    reason: string;
    refusedWith: string | null;
    at: number;
  };
}

const required = (column: Column) => column.notNull();
const ofInstance = (column: Column) => column.notNull().references('instances.id').onDelete('cascade');

export function fleetTables(schema: SchemaModule) {
  return [
    schema
      .createTable('instanceFacts')
      .addColumn('instanceId', 'text', (column) => ofInstance(column).primaryKey())
      .addColumn('agentVersion', 'text', required)
      .addColumn('adminAccess', 'text', required)
      .addColumn('grantedUntil', 'bigint'),
    schema
      .createTable('instanceEvents')
      .addColumn('instanceId', 'text', ofInstance)
      .addColumn('slot', 'text', required)
      .addColumn('kind', 'text', required)
      .addColumn('code', 'text')
      .addColumn('count', 'bigint', required)
      .addColumn('at', 'bigint', required)
      .addPrimaryKeyConstraint('instanceEventsKey', ['instanceId', 'slot']),
    schema
      .createTable('owedAccesses')
      .addColumn('id', 'text', (column) => column.notNull().primaryKey())
      .addColumn('instanceId', 'text', ofInstance)
      .addColumn('admin', 'text', required)
      .addColumn('reason', 'text', required)
      .addColumn('refusedWith', 'text')
      .addColumn('at', 'bigint', required),
    schema.createIndex('owedAccessesByInstance').on('owedAccesses').column('instanceId'),
  ];
}
