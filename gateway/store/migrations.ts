import type { ColumnDefinitionBuilder as Column, SchemaModule } from 'kysely';
import { offersTable } from '../exchange/offers.ts';
import { fleetTables } from '../fleet/tables.ts';
import { witnessTables } from '../witness/tables.ts';
import { sweepTables } from '../sweeps/tables.ts';
import { artifactsTable } from './artifacts.ts';
import { auditTable } from './audit.ts';
import type { Migration } from './database.ts';
import { keysTable } from './keys.ts';
import { secretsTable } from './settings.ts';

export const MIGRATIONS: Migration[] = [createTables];

const required = (column: Column) => column.notNull();
const key = (column: Column) => column.notNull().primaryKey();
const unique = (column: Column) => column.notNull().unique();
const counter = (column: Column) => column.notNull().defaultTo(0);
const director = (column: Column) => column.notNull().references('directors.id');
const goesWithInstance = (column: Column) => column.references('instances.id').onDelete('cascade');

async function createTables(schema: SchemaModule): Promise<void> {
  const statements = [
    schema.createTable('settings').addColumn('name', 'text', key).addColumn('value', 'text', required),
    secretsTable(schema),

    schema
      .createTable('directors')
      .addColumn('id', 'text', key)
      .addColumn('email', 'text', (column) => column.unique())
      .addColumn('username', 'text', (column) => column.unique())
      .addColumn('passwordHash', 'text')
      .addColumn('acceptedPolicy', 'text')
      .addColumn('name', 'text', required)
      .addColumn('role', 'text', required)
      .addColumn('disabledAt', 'bigint')
      .addColumn('generation', 'bigint', counter)
      .addColumn('entitledUntil', 'bigint')
      .addColumn('maxInstances', 'bigint')
      .addColumn('callsPerSecond', 'bigint')
      .addColumn('createdAt', 'bigint', required),

    schema
      .createTable('instances')
      .addColumn('id', 'text', key)
      .addColumn('name', 'text', unique)
      .addColumn('ownerId', 'text', director)
      .addColumn('publicKey', 'text')
      .addColumn('joinDigest', 'text', unique)
      .addColumn('joinExpiresAt', 'bigint', required)
      .addColumn('joinUsedAt', 'bigint')
      .addColumn('manifestVersion', 'bigint', counter)
      .addColumn('epoch', 'bigint', counter)
      .addColumn('holder', 'text')
      .addColumn('boot', 'text')
      .addColumn('folder', 'text')
      .addColumn('soleSince', 'bigint', counter)
      .addColumn('lastSeenAt', 'bigint')
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('instancesByOwner').on('instances').column('ownerId'),
    schema.createIndex('instancesByHolder').on('instances').column('holder'),

    schema
      .createTable('manifests')
      .addColumn('instanceId', 'text', (column) => goesWithInstance(key(column)))
      .addColumn('version', 'bigint', required)
      .addColumn('json', 'text', required),

    schema
      .createTable('rosters')
      .addColumn('directorId', 'text', required)
      .addColumn('instanceId', 'text', (column) => goesWithInstance(required(column)))
      .addPrimaryKeyConstraint('rostersByDirector', ['directorId', 'instanceId']),
    schema.createIndex('rostersByInstance').on('rosters').column('instanceId'),

    schema
      .createTable('tokens')
      .addColumn('id', 'text', key)
      .addColumn('digest', 'text', (column) => column.unique())
      .addColumn('client', 'text')
      .addColumn('directorId', 'text', director)
      .addColumn('generation', 'bigint', required)
      .addColumn('instanceId', 'text', goesWithInstance)
      .addColumn('scopes', 'text', required)
      .addColumn('expiresAt', 'bigint', required)
      .addColumn('revokedAt', 'bigint')
      .addColumn('lastUsedAt', 'bigint')
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('tokensByDirector').on('tokens').column('directorId'),
    schema.createIndex('tokensByInstance').on('tokens').column('instanceId'),

    schema
      .createTable('identities')
      .addColumn('issuer', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('directorId', 'text', director)
      .addPrimaryKeyConstraint('identitiesKey', ['issuer', 'subject']),

    schema
      .createTable('accountInvitations')
      .addColumn('directorId', 'text', (column) => director(column).primaryKey())
      .addColumn('digest', 'text', unique)
      .addColumn('generation', 'bigint', required)
      .addColumn('purpose', 'text', required)
      .addColumn('expiresAt', 'bigint', required)
      .addColumn('usedAt', 'bigint'),

    schema
      .createTable('memberInvitations')
      .addColumn('id', 'text', key)
      .addColumn('digest', 'text', unique)
      .addColumn('instanceId', 'text', (column) => goesWithInstance(required(column)))
      .addColumn('offer', 'text', required)
      .addColumn('expiresAt', 'bigint', required)
      .addColumn('redeemedBy', 'text', (column) => column.references('directors.id'))
      .addColumn('collectedAt', 'bigint'),
    schema.createIndex('invitationsByInstance').on('memberInvitations').column('instanceId'),

    schema.createTable('attempts').addColumn('key', 'text', key).addColumn('until', 'bigint', required),

    ...fleetTables(schema),
    ...sweepTables(schema),
    ...offersTable(schema),
    ...witnessTables(schema),
    keysTable(schema),
    artifactsTable(schema),
    ...auditTable(schema),
  ];
  for (const statement of statements) await statement.execute();
}
