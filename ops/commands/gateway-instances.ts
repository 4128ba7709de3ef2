import { joinUrl, mcpUrl } from '../../contracts/addresses.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { handleOf } from '../../gateway/store/directors.ts';
import type { Instance } from '../../gateway/store/instances.ts';
import { print, printTable } from '../cli/output.ts';
import {
  directorNamed,
  instanceNamed,
  publicUrlOf,
  type StoreOptions,
  timeOrNever,
  withStore,
} from './gateway-store.ts';

const { joinLinkMs } = DEFAULT_LIMITS;

export function addInstance(name: string, options: StoreOptions & { director: string }): Promise<void> {
  return withStore(options, async (store) => {
    const owner = await directorNamed(store, options.director);
    const { instance, joinCode } = await store.instances.add({ name, ownerId: owner.id, joinLinkMs });
    printJoinLink(options, await publicUrlOf(store), instance, joinCode, `Added ${name}, owned by ${handleOf(owner)}.`);
  });
}

export function rejoinInstance(name: string, options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const instance = await instanceNamed(store, name);
    const joinCode = await store.instances.rejoin(instance.id, joinLinkMs);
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
    `On the machine with the tools, run this within ${joinLinkMs / 60_000} minutes. It works once.`,
    '',
    `  postern agent join ${result.joinUrl}`,
    '',
    `Clients then connect to ${result.url}`,
  );
}
