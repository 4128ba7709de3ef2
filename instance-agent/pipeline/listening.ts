/* Subscriptions, the log level, and the poll by which a client's open stream hears what sources announce. */
import { checkAccess, readRule } from '../../contracts/access.ts';
import { CONTROL, done, type Heard, ListenParams, type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import { isQuieter } from '../../contracts/logging.ts';
import { isRefusal, refuse } from '../../contracts/refusals.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { People } from '../people/people.ts';
import type { Caller } from '../sources/source.ts';
import type { Announcement, Announcements } from './announcements.ts';
import type { OpenCall } from './open-call.ts';
import type { Method } from './pipeline.ts';
import { readableRoutes } from './reads.ts';
import type { SessionSettings } from './session-settings.ts';

/** A poll with no news ends after this long, and the next one renews the subscriptions. */
const POLL_MS = 25_000;
const MAX_SUBSCRIPTIONS = 100;
const MAX_URI_LENGTH = 2048;

export interface ListeningOptions {
  catalogue: Catalogue;
  people: People;
  announcements: Announcements;
  settings: SessionSettings;
}

export function listeningMethods({ catalogue, people, announcements, settings }: ListeningOptions): [string, Method][] {
  const subscriptionsOf = ({ caller, client }: OpenCall): string[] =>
    settings.get(caller.member.id, client.session)?.subscriptions ?? [];

  /** A URI that no source has listed is subscribed to at each that may have it. */
  async function subscribe(caller: Caller, uri: string): Promise<Outcome> {
    const routes = readableRoutes(catalogue, caller, uri);
    if (isRefusal(routes)) return routes;
    const answers = await Promise.all(routes.map(async (route) => route.source.subscribe?.(caller.member, route.uri)));
    const answer = answers.find((each) => each && 'result' in each) ?? answers[0];
    if (!answer)
      return {
        status: 'error',
        error: { code: RPC_ERRORS.invalidParams, message: 'Resource not found', data: { uri } },
      };
    return isRefusal(answer) ? answer : 'error' in answer ? { status: 'error', error: answer.error } : done();
  }

  /** The announcement as this listener gets it, if it does. Who they are now is asked again, since a poll is long. */
  function heardBy(
    call: OpenCall,
    uris: string[],
    { source, personId, method, params }: Announcement,
  ): Heard['notifications'] {
    const { caller, client } = call;
    const member = people.resolve(caller.member.accountId);
    if (!member || (personId ?? member.id) !== member.id || checkAccess(member, caller.scopes, readRule(source), ''))
      return [];
    if (method === 'notifications/resources/list_changed') return [{ method, params: {} }];
    if (method === 'notifications/resources/updated') {
      const uri = catalogue.routes(member.id).publish(source, String(params.uri));
      // An update may name a part of what was subscribed to.
      const covers = (subscribed: string): boolean =>
        uri === subscribed || uri.startsWith(subscribed.replace(/\/?$/, '/'));
      return uris.some(covers) ? [{ method, params: { ...params, uri } }] : [];
    }
    if (
      method === 'notifications/message' &&
      isQuieter(settings.get(member.id, client.session)?.logLevel ?? 'debug', params.level)
    )
      return [];
    const isSessionNews = method === 'notifications/message' || method === 'notifications/elicitation/complete';
    return isSessionNews && client.takesRequests ? [{ method, params }] : [];
  }

  async function listen(call: OpenCall): Promise<Outcome> {
    const { cursor: given, uris: named = [] } = ListenParams.parse(call.params);
    const uris = (): string[] => [...named.slice(0, MAX_SUBSCRIPTIONS), ...subscriptionsOf(call)];
    let cursor = given ?? announcements.cursor;
    await Promise.all(uris().map((uri) => subscribe(call.caller, uri)));

    let notifications: Heard['notifications'] = [];
    const gather = (): boolean => {
      const news = announcements.since(cursor);
      cursor = announcements.cursor;
      // After a gap anything may have changed, so the client is told to look again.
      const missed = [
        { method: 'notifications/resources/list_changed', params: {} },
        ...uris().map((uri) => ({ method: 'notifications/resources/updated', params: { uri } })),
      ];
      notifications = news?.flatMap((announcement) => heardBy(call, uris(), announcement)) ?? missed;
      return notifications.length > 0;
    };
    // The first poll returns at once, which tells the listener that its subscriptions stand.
    if (!gather() && given !== undefined) {
      await call.pause(POLL_MS, (resume) =>
        announcements.onNews((woken) => {
          if (woken || (notifications.length === 0 && gather())) resume();
        }),
      );
    }
    return done({ cursor, notifications } satisfies Heard);
  }

  async function changeSubscriptions(call: OpenCall, wanted: boolean): Promise<Outcome> {
    const uri = String(call.params.uri);
    const others = (): string[] => subscriptionsOf(call).filter((other) => other !== uri);
    if (wanted && (others().length >= MAX_SUBSCRIPTIONS || uri.length > MAX_URI_LENGTH)) {
      return refuse(
        'invalid_arguments',
        `A session has at most ${MAX_SUBSCRIPTIONS} subscriptions, of ${MAX_URI_LENGTH} characters each.`,
      );
    }
    const outcome = wanted ? await subscribe(call.caller, uri) : done();
    if (outcome.status !== 'done') return outcome;
    await settings.change(call.caller.member.id, call.client.session, {
      subscriptions: wanted ? [...others(), uri] : others(),
    });
    return outcome;
  }

  async function setLevel({ caller, client, params }: OpenCall): Promise<Outcome> {
    await settings.change(caller.member.id, client.session, { logLevel: String(params.level) });
    return done();
  }

  return [
    [CONTROL.listen, { handle: listen, exempt: () => true }],
    ['resources/subscribe', { handle: (call) => changeSubscriptions(call, true) }],
    ['resources/unsubscribe', { handle: (call) => changeSubscriptions(call, false) }],
    ['logging/setLevel', { handle: setLevel }],
  ];
}
