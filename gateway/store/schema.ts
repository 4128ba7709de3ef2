import type { Dialect, Generated, Kysely } from 'kysely';
import type { PlatformRole } from '../../contracts/roles.ts';
import type { ArtifactTables } from './artifacts.ts';
import type { KeyTables } from './keys.ts';

/** The rows as stored. Times are epoch milliseconds; keys and scopes are JSON text; SQL names are in snake case. */
export interface Tables extends ArtifactTables, KeyTables {
  /** One row for each migration applied. */
  formats: { version: number };
  settings: { name: string; value: string };
  secrets: { name: string; hex: string };
  directors: {
    id: string;
    email: string | null;
    name: string;
    role: PlatformRole;
    disabledAt: number | null;
    generation: Generated<number>;
    entitledUntil: number | null;
    maxInstances: number | null;
    callsPerSecond: number | null;
    createdAt: number;
  };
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
    lastSeenAt: number | null;
    createdAt: number;
  };
  /** Apart from `instances`, whose rows are read and rewritten all the time and must stay small. */
  manifests: { instanceId: string; version: number; json: string };
  tokens: {
    id: string;
    digest: string;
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
