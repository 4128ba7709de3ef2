import { CONSOLE_API } from '../../contracts/console-api.ts';
import type { ConsoleParams, ConsoleRequestName, ConsoleResults } from '../../contracts/console.ts';
import { grantConsole, ticketLink } from '../../gateway/console/tickets.ts';
import type { Fleet, Instance } from '../harness/fleet.ts';

const SESSION_MS = 3_600_000;

async function cookieOf({ store }: Fleet, url: string, email: string): Promise<string> {
  const director = await store.directors.named(email);
  if (!director) throw new Error(`There is no account ${email}.`);
  const expiresAt = Date.now() + SESSION_MS;
  const grantId = await grantConsole(store, director, expiresAt);
  const entered = await fetch(await ticketLink(store, url, { grantId, expiresAt }, SESSION_MS), { redirect: 'manual' });
  return entered.headers
    .getSetCookie()
    .map((cookie) => cookie.split(';')[0])
    .join('; ');
}

/** The requests that the owner's web console makes of an instance, by the name of their row. */
export async function consoleRows(fleet: Fleet, instance: Instance): Promise<Map<string, () => Promise<unknown>>> {
  const { url } = fleet.replica();
  const cookie = await cookieOf(fleet, url, instance.owner.email);

  async function ask<Name extends ConsoleRequestName>(name: Name, params: ConsoleParams<Name>) {
    const response = await fetch(`${url}${CONSOLE_API.instances}/${instance.name}/${name}`, {
      method: 'POST',
      headers: { cookie, origin: url, 'content-type': 'application/json' },
      body: JSON.stringify(params),
    });
    if (!response.ok) throw new Error(`${name} failed: ${await response.text()}`);
    return (await response.json()) as ConsoleResults[Name];
  }

  const timeline = (filter: ConsoleParams<'activity'>) => () => ask('activity', { byCall: true, ...filter });
  const newest = async (type: string) => Date.parse((await ask('activity', { type, limit: 1 })).entries[0]?.at ?? '');
  const middle = new Date(((await newest('domain.created')) + (await newest('call'))) / 2).toISOString();
  const { nextCursor } = await timeline({ until: middle, limit: 1 })();

  return new Map<string, () => Promise<unknown>>([
    ['timeline, first page', timeline({})],
    ['timeline, halfway down', timeline({ cursor: nextCursor })],
    ['by person', timeline({ actor: instance.owner.name })],
    ['by tool', timeline({ tool: 'record_put' })],
    ['by a rare type', timeline({ byCall: false, type: 'person' })],
    ['since halfway', timeline({ since: middle })],
    ['until halfway', timeline({ until: middle })],
    ['an empty period', timeline({ until: '2000-01-01' })],
    ['chart, 30 days', () => ask('chart', { range: 'month' })],
    ['usage, 30 days', () => ask('usage', { days: 30 })],
    ['operations', () => ask('operations', {})],
    ['overview', () => ask('overview', {})],
  ]);
}
