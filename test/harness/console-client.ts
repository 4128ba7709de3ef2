import { CONSOLE_API } from '../../contracts/console-api.ts';
import type { ConsoleParams, ConsoleRequestName, ConsoleResults } from '../../contracts/console.ts';
import { grantConsole, ticketLink } from '../../gateway/console/tickets.ts';
import type { Account, Fleet } from './fleet.ts';

const HOUR_MS = 3_600_000;

/** The console's page without a browser: a session's cookie, and the requests that the page sends under it. */
export async function consoleClient(fleet: Fleet, { directorId }: Pick<Account, 'directorId'>) {
  const { store } = fleet;
  const { url } = fleet.replica();
  const director = await store.directors.byId(directorId);
  if (!director) throw new Error(`There is no Director ${directorId}.`);
  const expiresAt = Date.now() + HOUR_MS;
  const grantId = await grantConsole(store, director, expiresAt);
  const entered = await fetch(await ticketLink(store, url, { grantId, expiresAt }, HOUR_MS), { redirect: 'manual' });
  const cookie = entered.headers
    .getSetCookie()
    .map((line) => line.split(';')[0])
    .join('; ');

  async function post<Body = object>(path: string, body: object = {}, origin = url) {
    const headers = { cookie, origin, 'content-type': 'application/json' };
    const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
    return { status: response.status, body: (await response.json()) as Body & { code?: string } };
  }

  const ask = async <Name extends ConsoleRequestName>(instance: string, name: Name, params: ConsoleParams<Name>) =>
    (await post<ConsoleResults[Name]>(`${CONSOLE_API.instances}/${instance}/${name}`, params)).body;
  return { grantId, post, ask };
}

export type ConsoleClient = Awaited<ReturnType<typeof consoleClient>>;
