import { join } from 'node:path';
import type { SchemaModule } from 'kysely';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Artifacts, artifactsTable } from '../store/artifacts.ts';
import { openDatabase } from '../store/database.ts';
import { Keys, keysTable } from '../store/keys.ts';
import { secretsTable, Settings } from '../store/settings.ts';
import type { GatewayStore } from '../store/store.ts';

export type { Artifacts };

/** All that the broker keeps. Accounts and passwords are not here: it asks the `Directory` about them. */
export interface BrokerStore {
  artifacts: Artifacts;
  keys: Keys;
  /** 32 random bytes, the same in every process. */
  secret(this: void, name: string): Promise<Buffer>;
}

/** The store of the broker that runs inside the gateway. */
export function brokerStoreWithin({ artifacts, keys, settings }: GatewayStore): BrokerStore {
  return { artifacts, keys, secret: (name) => settings.secret(`broker.${name}`) };
}

/** The store of `postern broker start`: the PostgreSQL database at `database`, or else a SQLite file in `dir`. */
export async function openBrokerStore({ dir, database }: { dir: string; database?: string }) {
  const sql = await openDatabase({ owner: 'broker', file: join(dir, DATA_FILES.broker), database }, [createTables]);
  const settings = new Settings(sql);
  const store: BrokerStore = {
    artifacts: new Artifacts(sql),
    keys: new Keys(sql),
    secret: (name) => settings.secret(name),
  };
  return { ...store, close: () => sql.destroy() };
}

async function createTables(schema: SchemaModule): Promise<void> {
  for (const table of [artifactsTable, keysTable, secretsTable]) await table(schema).execute();
}
