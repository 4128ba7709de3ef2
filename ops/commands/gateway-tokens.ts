import { mcpUrl } from '../../contracts/addresses.ts';
import { handleOf } from '../../gateway/store/directors.ts';
import { tokenState } from '../../gateway/store/tokens.ts';
import { print, printTable, timeOrNever } from '../cli/output.ts';
import { directorNamed, instanceNamed, publicUrlOf, type StoreOptions, withStore } from './gateway-store.ts';

interface CreateOptions extends StoreOptions {
  director: string;
  instance?: string;
  scope: string[];
  /** In milliseconds. */
  ttl: number;
}

export function createToken(options: CreateOptions): Promise<void> {
  return withStore(options, async (store) => {
    const director = await directorNamed(store, options.director);
    const instance = options.instance === undefined ? undefined : await instanceNamed(store, options.instance);
    const { token, secret } = await store.tokens.create({
      directorId: director.id,
      instanceId: instance?.id ?? null,
      scopes: options.scope,
      ttlMs: options.ttl,
    });
    const { id, scopes, expiresAt } = token;
    const url = mcpUrl(await publicUrlOf(store), instance?.name);
    print(
      options,
      { id, token: secret, url, scopes, expiresAt },
      `Made ${id} for ${handleOf(director)}. Copy the token now: it is not shown again.`,
      '',
      `  Token    ${secret}`,
      `  URL      ${url}`,
      `  Scopes   ${scopes.join(' ')}`,
      `  Expires  ${timeOrNever(expiresAt)}`,
    );
  });
}

export function listTokens(options: StoreOptions & { director?: string }): Promise<void> {
  return withStore(options, async (store) => {
    const only = options.director === undefined ? undefined : await directorNamed(store, options.director);
    const tokens = await store.tokens.list({ directorId: only?.id });
    const directors = new Map((await store.directors.list()).map((director) => [director.id, director]));
    const instanceNames = new Map((await store.instances.list()).map(({ id, name }) => [id, name]));
    const rows = tokens.flatMap((token) => {
      const director = directors.get(token.directorId);
      if (!director) return [];
      const instance = token.instanceId && (instanceNames.get(token.instanceId) ?? token.instanceId);
      return { ...token, director: handleOf(director), instance, state: tokenState(token, director, Date.now()) };
    });
    printTable(
      options,
      rows,
      {
        ID: ({ id }) => id,
        DIRECTOR: ({ director }) => director,
        CLIENT: ({ client }) => client ?? '',
        INSTANCE: ({ instance }) => instance ?? '(any)',
        SCOPES: ({ scopes }) => scopes.join(' '),
        STATE: ({ state }) => state,
        EXPIRES: ({ expiresAt }) => timeOrNever(expiresAt),
        'LAST USED': ({ lastUsedAt }) => timeOrNever(lastUsedAt),
      },
      'There are no tokens. Make one with "postern gateway token create".',
    );
  });
}

export function revokeToken(id: string, options: StoreOptions): Promise<void> {
  return withStore(options, async ({ tokens }) => print(options, await tokens.revoke(id), `Revoked ${id}.`));
}
