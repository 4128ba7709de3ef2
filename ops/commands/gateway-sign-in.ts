import { inviteUrl } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Identity } from '../../contracts/directory.ts';
import { Failure } from '../../contracts/failure.ts';
import { type Director, handleOf } from '../../gateway/store/directors.ts';
import type { GatewayStore } from '../../gateway/store/store.ts';
import { print, timeOrNever } from '../cli/output.ts';
import { managedFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import { directorNamed, publicUrlOf, type StoreOptions, withStore } from './gateway-store.ts';

const settingsOf = (options: StoreOptions) => readGatewayConfig(managedFolder(options, DATA_FILES.gateway));

/** Makes the account's link, with the lines that present it. */
export async function inviteAccount(
  store: GatewayStore,
  director: Director,
  purpose: 'welcome' | 'reset',
  options: StoreOptions,
): Promise<{ inviteUrl: string; lines: string[] }> {
  const { config, limits } = settingsOf(options);
  const code = await store.accountInvitations.create(director.id, purpose, limits.invitationMs);
  const url = inviteUrl(config.broker?.url ?? (await publicUrlOf(store)), code);
  const until = timeOrNever(Date.now() + limits.invitationMs);
  const lines = [
    `With this link ${director.name} chooses how to sign in. It works once, until ${until}.`,
    '',
    `  ${url}`,
  ];
  return { inviteUrl: url, lines };
}

export function inviteDirector(handle: string, options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const director = await directorNamed(store, handle);
    const { lines, ...link } = await inviteAccount(store, director, 'reset', options);
    const warning = 'Earlier links are void. Using this one ends the old password and every token made until then.';
    print(options, { ...director, ...link }, warning, ...lines);
  });
}

export function linkDirector(handle: string, options: StoreOptions & Identity): Promise<void> {
  const { issuer, subject } = options;
  return withStore(options, async (store) => {
    const director = await directorNamed(store, handle);
    if (!(await store.identities.link(director.id, { issuer, subject }))) {
      throw new Failure('That identity belongs to another account. Free it with "postern gateway director unlink".');
    }
    const configured = settingsOf(options).config.issuers.some((each) => each.issuer === issuer);
    print(
      options,
      { id: director.id, issuer, subject },
      `Linked ${handleOf(director)} to ${subject} at ${issuer}.`,
      ...(configured
        ? []
        : ['No issuer in gateway.json is spelled exactly like that, so it cannot sign anyone in yet.']),
    );
  });
}

export function unlinkDirector(handle: string, options: StoreOptions & Identity): Promise<void> {
  const { issuer, subject } = options;
  return withStore(options, async (store) => {
    const director = await directorNamed(store, handle);
    const who = handleOf(director);
    if (!(await store.identities.unlink(director.id, { issuer, subject }))) {
      throw new Failure(`${who} is not linked to that identity. See "postern gateway director list --json".`);
    }
    print(options, { id: director.id, issuer, subject }, `Unlinked ${who}, and voided every token made so far.`);
  });
}
