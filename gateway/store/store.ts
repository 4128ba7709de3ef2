import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Artifacts } from './artifacts.ts';
import { openDatabase } from './database.ts';
import { AccountInvitations } from './account-invitations.ts';
import { Attempts } from './attempts.ts';
import { Directors } from './directors.ts';
import { Identities } from './identities.ts';
import { Instances } from './instances.ts';
import { Keys } from './keys.ts';
import { MIGRATIONS } from './migrations.ts';
import { MemberInvitations } from './member-invitations.ts';
import { Presence } from './presence.ts';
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
  tokens: Tokens;
  keys: Keys;
  artifacts: Artifacts;
  /** Deletes rows that have long stopped mattering. */
  sweep(): Promise<void>;
  /** Rejects unless the database answers. */
  ping(): Promise<void>;
  close(): Promise<void>;
}

/** Opens the PostgreSQL database at the URL `database`, or else the SQLite file in `dir`, creating what is missing. */
export async function openGatewayStore({ dir, database }: { dir: string; database?: string }): Promise<GatewayStore> {
  const sql = await openDatabase({ owner: 'gateway', file: join(dir, DATA_FILES.gateway), database }, MIGRATIONS);
  return {
    settings: new Settings(sql),
    directors: new Directors(sql),
    identities: new Identities(sql),
    accountInvitations: new AccountInvitations(sql),
    memberInvitations: new MemberInvitations(sql),
    attempts: new Attempts(sql),
    instances: new Instances(sql),
    presence: new Presence(sql),
    tokens: new Tokens(sql),
    keys: new Keys(sql),
    artifacts: new Artifacts(sql),
    sweep: () => sweep(sql),
    async ping() {
      await sql.selectFrom('formats').select('version').execute();
    },
    close: () => sql.destroy(),
  };
}
