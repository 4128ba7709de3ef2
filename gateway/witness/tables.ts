import type { ColumnDefinitionBuilder as Column, SchemaModule } from 'kysely';

/** A head as its agent signed it. `key` is the `x` of the Ed25519 key that the instance had then. */
interface SignedHead {
  instanceId: string;
  size: number;
  root: string;
  signed: string;
  key: string;
  at: number;
}

export interface WitnessTables {
  checkpoints: SignedHead & {
    serial: number;
    /** The managers on the roster when it was stored, as JSON, and the version of the manifest that listed them. */
    managers: string;
    manifestVersion: number;
    /** 1 once a reset has left it outside the journal's history. From then on it is never thinned. */
    abandoned: number;
  };
  /** The latest refused head of each instance, with the serials of the checkpoints that it contradicts and extends. */
  forks: SignedHead & { against: number; base: number; json: string };
  gaps: { instanceId: string; serial: number; json: string };
}

const required = (column: Column) => column.notNull();

export function witnessTables(schema: SchemaModule) {
  const ofInstance = (name: string) =>
    schema
      .createTable(name)
      .addColumn('instanceId', 'text', (column) => column.notNull().references('instances.id').onDelete('cascade'));
  const ofHeads = (name: string) =>
    ofInstance(name)
      .addColumn('size', 'bigint', required)
      .addColumn('root', 'text', required)
      .addColumn('signed', 'text', required)
      .addColumn('key', 'text', required)
      .addColumn('at', 'bigint', required);
  return [
    ofHeads('checkpoints')
      .addColumn('serial', 'bigint', required)
      .addColumn('managers', 'text', required)
      .addColumn('manifestVersion', 'bigint', required)
      .addColumn('abandoned', 'bigint', required)
      .addPrimaryKeyConstraint('checkpointsKey', ['instanceId', 'serial']),
    ofHeads('forks')
      .addColumn('against', 'bigint', required)
      .addColumn('base', 'bigint', required)
      .addColumn('json', 'text', required)
      .addPrimaryKeyConstraint('forksKey', ['instanceId']),
    ofInstance('gaps')
      .addColumn('serial', 'bigint', required)
      .addColumn('json', 'text', required)
      .addPrimaryKeyConstraint('gapsKey', ['instanceId', 'serial']),
  ];
}
