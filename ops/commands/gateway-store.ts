import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_PORT } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Actor } from '../../gateway/store/audit.ts';
import type { Director } from '../../gateway/store/directors.ts';
import type { Instance } from '../../gateway/store/instances.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import type { CommonOptions } from '../cli/command.ts';
import { managedFolder } from './data-folder.ts';

export interface StoreOptions extends CommonOptions {
  database?: string;
}

type Work = (store: GatewayStore) => Promise<void>;

/** Whoever runs this command. A container may run it under a user id that has no name. */
export function operator(): Actor {
  const named = (name: string): Actor => ({ kind: 'operator', id: `os:${name}`, name, via: 'cli' });
  try {
    return named(userInfo().username);
  } catch {
    return named(String(process.getuid?.()));
  }
}

/** The folder that the options point at, if it would need a new store. */
export function folderWithoutStore(options: StoreOptions): string | undefined {
  const dir = managedFolder(options, DATA_FILES.gateway);
  return options.database === undefined && !existsSync(join(dir, DATA_FILES.gateway)) ? dir : undefined;
}

/** Runs `work` on a store that exists, so that a mistyped folder is an error rather than an empty gateway. */
export async function withStore(options: StoreOptions, work: Work): Promise<void> {
  const emptyFolder = folderWithoutStore(options);
  if (emptyFolder === undefined) return withNewOrExistingStore(options, work);
  throw new Failure(
    `There is no gateway in ${emptyFolder}. Name its folder with --dir or its PostgreSQL database with --database, ` +
      'or begin one with "postern gateway init".',
  );
}

export async function withNewOrExistingStore(options: StoreOptions, work: Work): Promise<void> {
  const store = await openGatewayStore({ dir: managedFolder(options, DATA_FILES.gateway), database: options.database });
  try {
    await work(store.as(operator()));
  } finally {
    await store.close();
  }
}

/** The URL that a replica last started with, or where one would listen by default. */
export async function publicUrlOf(store: GatewayStore): Promise<string> {
  return (
    (await store.settings.get('publicUrl')) ??
    (await store.settings.get('listenUrl')) ??
    `http://127.0.0.1:${DEFAULT_PORT}`
  );
}

/** Finds a Director by email, username or id. */
export async function directorNamed({ directors }: GatewayStore, handle: string): Promise<Director> {
  const director = await directors.named(handle);
  if (director) return director;
  throw new Failure(
    `There is no Director "${handle}". See "postern gateway director list", ` +
      'or make the account with "postern gateway director add".',
  );
}

export async function instanceNamed({ instances }: GatewayStore, name: string): Promise<Instance> {
  const instance = await instances.byName(name);
  if (instance) return instance;
  throw new Failure(
    `There is no instance named "${name}". See "postern gateway instance list", ` +
      'or make it with "postern gateway instance add".',
  );
}
