import type { Dialect, Generated, Kysely } from 'kysely';
import type { PlatformRole } from '../../contracts/roles.ts';
import type { ExchangeTables } from '../exchange/offers.ts';
import type { FleetTables } from '../fleet/tables.ts';
import type { WitnessTables } from '../witness/tables.ts';
import type { SweepTables } from '../sweeps/tables.ts';
import type { ArtifactTables } from './artifacts.ts';
import type { AuditTables } from './audit.ts';
import type { KeyTables } from './keys.ts';

/** The rows as stored. Times are epoch milliseconds; keys and scopes are JSON text; SQL names are in snake case. */
export interface Tables
  extends ArtifactTables, AuditTables, ExchangeTables, FleetTables, KeyTables, SweepTables, WitnessTables {
  /** One row for each migration applied. */
  formats: { version: number };
  settings: { name: string; value: string };
  secrets: { name: string; hex: string };
  directors: {
    id: string;
    email: string | null;
    username: string | null;
    passwordHash: string | null;
    acceptedPolicy: string | null;
    name: string;
    role: PlatformRole;
    disabledAt: number | null;
    generation: Generated<number>;
    entitledUntil: number | null;
    maxInstances: number | null;
    callsPerSecond: number | null;
    createdAt: number;
  };
  identities: { issuer: string; subject: string; directorId: string };
  /** The operator's link for an account. Each has one, its newest. */
  accountInvitations: {
    directorId: string;
    digest: string;
    generation: number;
    purpose: 'welcome' | 'reset';
    expiresAt: number;
    usedAt: number | null;
  };
  memberInvitations: {
    id: string;
    digest: string;
    instanceId: string;
    /** The name and access on offer. */
    offer: string;
    expiresAt: number;
    redeemedBy: string | null;
    /** When the agent said that it had dealt with the redemption. */
    collectedAt: number | null;
  };
  /** Sign-in attempts. A row means nothing after its time. */
  attempts: { key: string; until: number };
  /** An instance has one join link, its newest, so that issuing and redeeming are each one statement. */
  instances: {
    id: string;
    name: string;
    ownerId: string;
    publicKey: string | null;
    joinDigest: string;
    joinExpiresAt: number;
    joinUsedAt: number | null;
    manifestVersion: Generated<number>;
    epoch: Generated<number>;
    holder: string | null;
    boot: string | null;
    folder: string | null;
    soleSince: Generated<number>;
    lastSeenAt: number | null;
    createdAt: number;
  };
  /** Apart from `instances`, whose rows are read and rewritten all the time and must stay small. */
  manifests: { instanceId: string; version: number; json: string };
  /** Who each manifest names, so that a person's instances can be found. Admission reads the manifest itself. */
  rosters: { directorId: string; instanceId: string };
  tokens: {
    id: string;
    /** An OAuth grant has a client's name and no secret, and any other token the reverse. */
    digest: string | null;
    client: string | null;
    directorId: string;
    generation: number;
    instanceId: string | null;
    scopes: string;
    expiresAt: number;
    revokedAt: number | null;
    lastUsedAt: number | null;
    createdAt: number;
  };
}

export type Sql = Kysely<Tables>;

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  dialect: Dialect;
  /** Where the store is, and what to try when it does not open. Both are shown, so neither holds a password. */
  place: string;
  remedy: string;
  /** Keeps every other process out of the migrations until the transaction ends. */
  lockMigrations(transaction: Sql): Promise<void>;
}
