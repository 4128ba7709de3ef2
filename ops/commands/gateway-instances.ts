import { joinUrl, mcpUrl } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { managedFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import { handleOf } from '../../gateway/store/directors.ts';
import type { Instance } from '../../gateway/store/instances.ts';
import { print, printTable, timeOrNever } from '../cli/output.ts';
import { directorNamed, instanceNamed, publicUrlOf, type StoreOptions, withStore } from './gateway-store.ts';

function joinLinkMsOf(options: StoreOptions): number {
  return readGatewayConfig(managedFolder(options, DATA_FILES.gateway)).limits.joinLinkMs;
}

export function addInstance(name: string, options: StoreOptions & { director: string }): Promise<void> {
  return withStore(options, async (store) => {
    const owner = await directorNamed(store, options.director);
    const { instance, joinCode } = await store.instances.add({
      name,
      ownerId: owner.id,
      joinLinkMs: joinLinkMsOf(options),
    });
    printJoinLink(options, await publicUrlOf(store), instance, joinCode, `Added ${name}, owned by ${handleOf(owner)}.`);
  });
}

export function rejoinInstance(name: string, options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const instance = await instanceNamed(store, name);
    const joinCode = await store.instances.rejoin(instance.id, joinLinkMsOf(options));
    const outcome = `Earlier join links for ${name} are void. An agent that has joined works until this one is used.`;
    printJoinLink(options, await publicUrlOf(store), instance, joinCode, outcome);
  });
}

export function listInstances(options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const publicUrl = await publicUrlOf(store);
    const instances = await store.instances.list();
    const handles = new Map((await store.directors.list()).map((director) => [director.id, handleOf(director)]));
    const rows = instances.map(({ id, name, ownerId, publicKey, lastSeenAt, createdAt }) => ({
      id,
      name,
      url: mcpUrl(publicUrl, name),
      ownerId,
      owner: handles.get(ownerId) ?? ownerId,
      joined: publicKey !== null,
      lastSeenAt,
      createdAt,
    }));
    printTable(
      options,
      rows,
      {
        NAME: ({ name }) => name,
        OWNER: ({ owner }) => owner,
        JOINED: ({ joined }) => (joined ? 'yes' : 'no'),
        'LAST SEEN': ({ lastSeenAt }) => timeOrNever(lastSeenAt),
        URL: ({ url }) => url,
      },
      'There are no instances. Add one with "postern gateway instance add".',
    );
  });
}

export function removeInstance(name: string, options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const { id } = await instanceNamed(store, name);
    await store.instances.remove(id);
    print(options, { id, name }, `Removed ${name} and the tokens bound to it. Its data stays on its own machine.`);
  });
}

function printJoinLink(
  options: StoreOptions,
  publicUrl: string,
  { id, name }: Instance,
  code: string,
  outcome: string,
): void {
  const result = { id, name, url: mcpUrl(publicUrl, name), joinUrl: joinUrl(publicUrl, code) };
  print(
    options,
    result,
    outcome,
    `On the machine with the tools, run this within ${joinLinkMsOf(options) / 60_000} minutes. It works once.`,
    '',
    `  postern agent join ${result.joinUrl}`,
    '',
    `Clients then connect to ${result.url}`,
  );
}
