import { join } from 'node:path';
import { CamelCasePlugin, Kysely } from 'kysely';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { Directors } from './directors.ts';
import { Instances } from './instances.ts';
import { Keys } from './keys.ts';
import { migrate } from './migrations.ts';
import { postgresEngine } from './postgres.ts';
import { Presence } from './presence.ts';
import type { Tables } from './schema.ts';
import { Settings } from './settings.ts';
import { sqliteEngine } from './sqlite.ts';
import { Tokens } from './tokens.ts';

/** What replicas and management commands share. Nothing is cached here: a committed change shows to all at once. */
export interface GatewayStore {
  settings: Settings;
  directors: Directors;
  instances: Instances;
  presence: Presence;
  tokens: Tokens;
  keys: Keys;
  /** Rejects unless the database answers. */
  ping(): Promise<void>;
  close(): Promise<void>;
}

/** Opens the PostgreSQL database at the URL `database`, or else the SQLite file in `dir`, creating what is missing. */
export async function openGatewayStore({ dir, database }: { dir: string; database?: string }): Promise<GatewayStore> {
  const engine = database === undefined ? sqliteEngine(join(dir, DATA_FILES.gateway)) : postgresEngine(database);
  const sql = new Kysely<Tables>({ dialect: engine.dialect, plugins: [new CamelCasePlugin()] });
  try {
    await migrate(sql, engine);
  } catch (error) {
    await sql.destroy();
    if (error instanceof Failure) throw error;
    throw new Failure(`Cannot open the gateway's store at ${engine.place}: ${describeError(error)}. ${engine.remedy}`);
  }
  return {
    settings: new Settings(sql),
    directors: new Directors(sql),
    instances: new Instances(sql),
    presence: new Presence(sql),
    tokens: new Tokens(sql),
    keys: new Keys(sql),
    async ping() {
      await sql.selectFrom('formats').select('version').execute();
    },
    close: () => sql.destroy(),
  };
}
