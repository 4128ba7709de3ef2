import type { PlatformRole } from '../../contracts/roles.ts';
import { type Director, type Directors, handleOf } from '../../gateway/store/directors.ts';
import { print, printTable, timeOrNever } from '../cli/output.ts';
import {
  directorNamed,
  folderWithoutStore,
  type StoreOptions,
  withNewOrExistingStore,
  withStore,
} from './gateway-store.ts';
import { inviteAccount } from './gateway-sign-in.ts';

interface EntitleOptions extends StoreOptions {
  /** Milliseconds from now. */
  expires?: number | 'never';
  maxInstances?: number | 'unlimited';
  callsPerSecond?: number | 'default';
}

const ENTITLEMENT_COLUMNS = {
  EXPIRES: ({ entitlement }: Director) => timeOrNever(entitlement.expiresAt),
  'MAX INSTANCES': ({ entitlement }: Director) => String(entitlement.maxInstances ?? 'unlimited'),
  'CALLS PER SECOND': ({ entitlement }: Director) => String(entitlement.callsPerSecond ?? 'default'),
};

/** The one management command that may begin a gateway, since all the others need an account. */
export function addDirector(
  email: string,
  options: StoreOptions & { name: string; role: PlatformRole },
): Promise<void> {
  const newFolder = folderWithoutStore(options);
  return withNewOrExistingStore(options, async (store) => {
    const director = await store.directors.add({ email, name: options.name, role: options.role });
    const { inviteUrl, lines } = await inviteAccount(store, director, 'welcome', options);
    print(
      options,
      { ...director, inviteUrl },
      ...(newFolder === undefined ? [] : [`Began a new gateway in ${newFolder}.`]),
      `Added ${director.name} <${handleOf(director)}> with the role ${director.role} and the id ${director.id}.`,
      ...lines,
    );
  });
}

export function listDirectors(options: StoreOptions): Promise<void> {
  return withStore(options, async ({ directors, identities }) => {
    const linked = await identities.list();
    const rows = (await directors.list()).map((director) => ({
      ...director,
      identities: linked.flatMap(({ directorId, ...identity }) => (directorId === director.id ? [identity] : [])),
    }));
    printTable(
      options,
      rows,
      {
        ID: ({ id }) => id,
        LOGIN: handleOf,
        NAME: ({ name }) => name,
        ROLE: ({ role }) => role,
        STATE: ({ disabled }) => (disabled ? 'disabled' : 'enabled'),
        ...ENTITLEMENT_COLUMNS,
      },
      'There are no Directors. Add one with "postern gateway director add".',
    );
  });
}

export function setDirectorRole(handle: string, role: PlatformRole, options: StoreOptions): Promise<void> {
  return changeDirector(handle, options, (directors, id) => directors.setRole(id, role), `now has the role ${role}.`);
}

export function disableDirector(handle: string, options: StoreOptions): Promise<void> {
  const outcome = 'is disabled, and their tokens are void for good.';
  return changeDirector(handle, options, (directors, id) => directors.disable(id), outcome);
}

export function enableDirector(handle: string, options: StoreOptions): Promise<void> {
  const outcome = 'is enabled. Tokens from before the account was disabled stay void.';
  return changeDirector(handle, options, (directors, id) => directors.enable(id), outcome);
}

export function signOutDirector(handle: string, options: StoreOptions): Promise<void> {
  const outcome = 'is signed out: every token made so far is void.';
  return changeDirector(handle, options, (directors, id) => directors.signOut(id), outcome);
}

export function entitleDirector(handle: string, options: EntitleOptions): Promise<void> {
  const { expires, maxInstances, callsPerSecond } = options;
  return withStore(options, async (store) => {
    const { id } = await directorNamed(store, handle);
    const director = await store.directors.entitle(id, {
      expiresAt: typeof expires === 'number' ? Date.now() + expires : limit(expires),
      maxInstances: limit(maxInstances),
      callsPerSecond: limit(callsPerSecond),
    });
    printTable(options, [director], { DIRECTOR: handleOf, ...ENTITLEMENT_COLUMNS }, '');
  });
}

/** A word lifts the limit. */
function limit(value: number | string | undefined): number | null | undefined {
  return typeof value === 'string' ? null : value;
}

function changeDirector(
  handle: string,
  options: StoreOptions,
  change: (directors: Directors, id: string) => Promise<Director>,
  outcome: string,
): Promise<void> {
  return withStore(options, async (store) => {
    const { id } = await directorNamed(store, handle);
    const director = await change(store.directors, id);
    print(options, director, `${handleOf(director)} ${outcome}`);
  });
}
