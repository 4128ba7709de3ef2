import type { ColumnDefinitionBuilder as Column, Generated, SchemaModule } from 'kysely';
import type { StepOutcome, SweepState } from '../../contracts/sweeps.ts';

export interface SweepTables {
  sweeps: {
    id: string;
    directorId: string;
    /** The token or grant that it was started under. It lasts no longer than that does. */
    tokenId: string;
    reason: string;
    state: SweepState;
    stoppedBy: string | null;
    startedAt: number;
    deadline: number;
  };
  /** One for each instance that there was when the sweep began. */
  sweepSteps: {
    sweepId: string;
    instanceId: string;
    outcome: StepOutcome;
    code: string | null;
    /** JSON. */
    diagnosis: string | null;
    at: number | null;
    /** The instance's `lastSeenAt` before the latest try. Once that moves, an offline instance is worth another. */
    seenAt: Generated<number>;
    tries: Generated<number>;
  };
}

const required = (column: Column) => column.notNull();
const goesWith = (parent: string) => (column: Column) => column.notNull().references(parent).onDelete('cascade');

export function sweepTables(schema: SchemaModule) {
  return [
    schema
      .createTable('sweeps')
      .addColumn('id', 'text', (column) => column.notNull().primaryKey())
      .addColumn('directorId', 'text', goesWith('directors.id'))
      .addColumn('tokenId', 'text', required)
      .addColumn('reason', 'text', required)
      .addColumn('state', 'text', required)
      .addColumn('stoppedBy', 'text')
      .addColumn('startedAt', 'bigint', required)
      .addColumn('deadline', 'bigint', required),
    schema
      .createTable('sweepSteps')
      .addColumn('sweepId', 'text', goesWith('sweeps.id'))
      .addColumn('instanceId', 'text', goesWith('instances.id'))
      .addColumn('outcome', 'text', required)
      .addColumn('code', 'text')
      .addColumn('diagnosis', 'text')
      .addColumn('at', 'bigint')
      .addColumn('seenAt', 'bigint', (column) => column.notNull().defaultTo(0))
      .addColumn('tries', 'bigint', (column) => column.notNull().defaultTo(0))
      .addPrimaryKeyConstraint('sweepStepsKey', ['sweepId', 'instanceId']),
    schema.createIndex('sweepStepsByOutcome').on('sweepSteps').columns(['sweepId', 'outcome']),
    schema.createIndex('sweepStepsByInstance').on('sweepSteps').column('instanceId'),
  ];
}
