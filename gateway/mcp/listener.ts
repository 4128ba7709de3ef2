import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { SUBSCRIPTION_ID_META_KEY, type SubscriptionFilter } from '@modelcontextprotocol/server';
import { CONTROL, Heard } from '../../contracts/calls.ts';
import type { JsonObject } from '../../contracts/json.ts';
import type { View } from '../../contracts/manifest.ts';
import { within } from '../../contracts/waiting.ts';
import type { Exchange } from './exchange.ts';

/** The lists are compared this often. A poll that brought nothing is not repeated sooner. */
const LOOK_MS = 500;

/** A subscription is acknowledged once the agent has it, or after this long without the agent. */
const ACKNOWLEDGE_MS = 3000;

const FILTER_KEYS: Record<string, keyof SubscriptionFilter> = {
  'notifications/tools/list_changed': 'toolsListChanged',
  'notifications/prompts/list_changed': 'promptsListChanged',
  'notifications/resources/list_changed': 'resourcesListChanged',
  'notifications/resources/updated': 'resourceSubscriptions',
};

const digests = new WeakMap<View, { tools: string; prompts: string }>();

function digestsOf(view: View): { tools: string; prompts: string } {
  const digest = (items: Iterable<unknown>): string => hash('sha256', JSON.stringify([...items]));
  if (!digests.has(view)) digests.set(view, { tools: digest(view.tools.values()), prompts: digest(view.prompts) });
  return digests.get(view) ?? { tools: '', prompts: '' };
}

/**
 * Keeps a client told of changes until its exchange is over: on the GET stream or stdio connection of the 2025 era,
 * or for `subscriptions/listen`, which has a `filter`. Lists are compared here, so that a client that is told of a
 * change gets the new list when it asks. All else is polled from the agent.
 */
export async function listen(exchange: Exchange, filter?: SubscriptionFilter): Promise<void> {
  const { port } = exchange.peer;
  const send = (method: string, params: JsonObject = {}): void => {
    const _meta = filter && { ...(params._meta as JsonObject), [SUBSCRIPTION_ID_META_KEY]: exchange.requestId };
    exchange.send({ jsonrpc: '2.0', method, params: _meta ? { ...params, _meta } : params });
  };
  const announce = (method: string, params?: JsonObject): void => {
    const key = FILTER_KEYS[method];
    if (!filter || (key && filter[key])) send(method, params);
  };
  let view = await port.view('fresh');
  let cursor: string | undefined;

  /** Says whether the agent had news. */
  async function poll(): Promise<boolean> {
    if (!view.announces || (filter && !filter.resourcesListChanged && !filter.resourceSubscriptions?.length))
      return false;
    const first = cursor === undefined;
    const { outcome } = await exchange.relay(CONTROL.listen, { cursor, uris: filter?.resourceSubscriptions });
    const heard = outcome.status === 'done' ? Heard.safeParse(outcome.result).data : undefined;
    if (!heard) return false;
    cursor = heard.cursor;
    for (const { method, params } of heard.notifications) announce(method, params);
    return first || heard.notifications.length > 0;
  }

  async function pollAgent(first: Promise<boolean>): Promise<void> {
    for (let news = await first; !exchange.over; news = await poll()) if (!news) await sleep(LOOK_MS);
  }

  async function compareLists(): Promise<void> {
    while (!exchange.over) {
      await sleep(LOOK_MS);
      const before = digestsOf(view);
      view = await port.view('fresh');
      if (digestsOf(view).tools !== before.tools) announce('notifications/tools/list_changed');
      if (digestsOf(view).prompts !== before.prompts) announce('notifications/prompts/list_changed');
    }
  }

  const first = poll();
  if (filter) {
    await within(ACKNOWLEDGE_MS, first);
    send('notifications/subscriptions/acknowledged', { notifications: filter });
  }
  await Promise.all([pollAgent(first), compareLists()]);
}
