import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Offers } from '../exchange/offers.ts';
import { FleetStore } from '../fleet/store.ts';
import { Ledgers } from '../witness/ledger.ts';
import { SweepStore } from '../sweeps/store.ts';
import { Artifacts } from './artifacts.ts';
import { openDatabase } from './database.ts';
import { AccountInvitations } from './account-invitations.ts';
import { Attempts } from './attempts.ts';
import { type Actor, atomically, Audit, THE_GATEWAY } from './audit.ts';
import { Directors } from './directors.ts';
import { Identities } from './identities.ts';
import { Instances } from './instances.ts';
import { Keys } from './keys.ts';
import { MIGRATIONS } from './migrations.ts';
import { MemberInvitations } from './member-invitations.ts';
import { Presence } from './presence.ts';
import type { Sql } from './schema.ts';
import { Settings } from './settings.ts';
import { sweep } from './sweep.ts';
import { Tokens } from './tokens.ts';

/** What replicas and management commands share. Nothing is cached here: a committed change shows to all at once. */
export interface GatewayStore {
  settings: Settings;
  directors: Directors;
  identities: Identities;
  accountInvitations: AccountInvitations;
  memberInvitations: MemberInvitations;
  attempts: Attempts;
  instances: Instances;
  presence: Presence;
  fleet: FleetStore;
  sweeps: SweepStore;
  offers: Offers;
  ledgers: Ledgers;
  tokens: Tokens;
  keys: Keys;
  artifacts: Artifacts;
  audit: Audit;
  /** The same store, with its changes put down to `actor` in the audit trail. */
  as(actor: Actor): GatewayStore;
  /** Runs `work` as one transaction, after any other such in any process. It may await nothing but this store. */
  inTurn<Result>(work: (store: GatewayStore) => Promise<Result>): Promise<Result>;
  /** Deletes rows that have long stopped mattering. */
  sweep(): Promise<void>;
  /** Rejects unless the database answers. */
  ping(): Promise<void>;
  close(): Promise<void>;
}

/** Opens the PostgreSQL database at the URL `database`, or else the SQLite file in `dir`, creating what is missing. */
export async function openGatewayStore({ dir, database }: { dir: string; database?: string }): Promise<GatewayStore> {
  const sql = await openDatabase({ owner: 'gateway', file: join(dir, DATA_FILES.gateway), database }, MIGRATIONS);
  return storeOver(sql, THE_GATEWAY);
}

function storeOver(sql: Sql, actor: Actor): GatewayStore {
  const audit = new Audit(sql, actor);
  return {
    settings: new Settings(sql),
    directors: new Directors(sql, actor),
    identities: new Identities(sql, actor),
    accountInvitations: new AccountInvitations(sql, actor),
    memberInvitations: new MemberInvitations(sql, actor),
    attempts: new Attempts(sql),
    instances: new Instances(sql, actor),
    presence: new Presence(sql),
    fleet: new FleetStore(sql),
    sweeps: new SweepStore(sql, actor),
    offers: new Offers(sql, audit),
    tokens: new Tokens(sql, actor),
    keys: new Keys(sql, audit),
    ledgers: new Ledgers(sql),
    artifacts: new Artifacts(sql),
    audit,
    as: (other) => storeOver(sql, other),
    inTurn: (work) =>
      atomically(sql, async (transaction) => {
        // An empty update is the lock that both databases have.
        await transaction.updateTable('formats').set({ version: 1 }).where('version', '=', 1).execute();
        return work(storeOver(transaction, actor));
      }),
    sweep: () => sweep(sql),
    async ping() {
      await sql.selectFrom('formats').select('version').execute();
    },
    close: () => sql.destroy(),
  };
}
