import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Dispatcher } from 'undici';
import type { Member } from '../../../contracts/access.ts';
import { describeError } from '../../../contracts/failure.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import type { Limits } from '../../../contracts/limits.ts';
import { isRefusal, type Refusal } from '../../../contracts/refusals.ts';
import { isPersonal, personalize } from '../../config/personal.ts';
import type { McpServerConfig } from '../../config/schema.ts';
import type { Instance } from '../../instance.ts';
import type { Announcements } from '../../pipeline/announcements.ts';
import { Child } from './child.ts';
import { type ChildLimit, Children } from './children.ts';
import { openHttpWire } from './http-wire.ts';
import { COMMON, digestOf, learn, Offerings } from './offerings.ts';
import type { Reaper } from './reaper.ts';
import type { Session } from './session.ts';
import { openStdioWire } from './stdio-wire.ts';
import type { Turns } from './turns.ts';
import type { WireListener } from './wire.ts';

/** A call waits out a backoff up to this long, rather than being refused. */
const PATIENCE_MS = 2000;

/**
 * Changes that a server announces within the first of these times are read together. Each reading may rebuild the
 * catalogue, so the time doubles up to the second until the server has been quiet for `QUIET_MS`.
 */
const RELIST_MS = [20, 10_000] as const;
const QUIET_MS = 500;
const SHARED = 'shared';

const LIST_CHANGES = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };

export interface ServersDependencies {
  instance: Instance;
  announcements: Announcements;
  childLimit: ChildLimit;
  reaper: Reaper;
  turns: Turns;
  /** For requests to sources, which have no time limit. */
  dispatcher: Dispatcher;
  limits: Limits;
  log: Logger;
}

/** Gives each person the right server of one source, and keeps up with what those servers offer. */
export class Servers {
  readonly children: Children;
  readonly offerings: Offerings;
  /** Each person reaches the server with their own secret or id, so what it offers them is theirs alone. */
  readonly personal: boolean;
  onChange = (): void => {};
  readonly #name: string;
  readonly #config: McpServerConfig;
  readonly #dependencies: ServersDependencies;
  /** Resolves once the latest reading of a child's lists is done. */
  readonly #reading = new WeakMap<Child, Promise<unknown>>();
  readonly #rereadDue = new WeakSet<Child>();
  readonly #lastChange = new WeakMap<Child, { readAt: number; pauseMs: number }>();

  constructor(name: string, config: McpServerConfig, dependencies: ServersDependencies) {
    const { instance, announcements, childLimit: limit, log } = dependencies;
    this.#name = name;
    this.#config = config;
    this.#dependencies = dependencies;
    this.personal = isPersonal(config);
    this.offerings = new Offerings(name, instance, log);
    const onGone = (key: string, child: Child): void => {
      if (this.offerings.keepOnly((audience, settings) => audience !== key || settings !== undefined)) this.onChange();
      // Those who were subscribed renew at once, which starts the next child.
      if (child.subscriptions.wanted) announcements.wake();
    };
    this.children = new Children({ source: name, idleSeconds: config.idleSeconds, limit, onGone, log });
  }

  keyOf(personId: string): string {
    return this.#config.isolation === 'shared' ? SHARED : personId;
  }

  settingsFor(member: Member): McpServerConfig | Refusal {
    return personalize(this.#config, this.#name, member, this.#dependencies.instance);
  }

  /** What an offering learned for `member` depends on. */
  digestFor(member: Member): string {
    return digestOf(this.personal ? this.settingsFor(member) : this.#config);
  }

  /** Runs `work` with the person's server, started if need be, and keeps that from being stopped meanwhile. */
  async use<Value>(member: Member, work: (child: Child, session: Session) => Promise<Value>): Promise<Value | Refusal> {
    const key = this.keyOf(member.id);
    const backoffMs = this.children.backoffMs(key);
    if (backoffMs > PATIENCE_MS) return this.children.unavailable(key);
    if (backoffMs > 0) await sleep(backoffMs);
    const child = this.children.hold(key, (onClose) => this.#launch(member, onClose));
    if (isRefusal(child)) return child;
    try {
      const session = await child.session.catch(() => undefined);
      return session ? await work(child, session) : this.children.unavailable(key);
    } finally {
      this.children.release(child);
    }
  }

  /** Starts the person's server if need be, and resolves once its lists have been read or have failed. */
  async learnFrom(member: Member): Promise<void> {
    await this.use(member, async (child) => this.#reading.get(child));
  }

  #launch(member: Member, onClose: (cause: string) => void): Child | Refusal {
    const { reaper, dispatcher, limits } = this.#dependencies;
    const config = this.settingsFor(member);
    if (isRefusal(config)) return config;
    const openWire = (listener: WireListener) =>
      'url' in config
        ? openHttpWire(config, listener, dispatcher, limits.resultBytes)
        : openStdioWire(config, listener, reaper, limits.resultBytes);
    const child: Child = new Child({
      openWire,
      config,
      onClose,
      onAnnouncement: (method, params) => this.#announced(member, child, method, params),
    });
    this.#reading.set(child, this.#read(member, child, 'fresh'));
    void this.#hearChanges(child);
    return child;
  }

  /** A newer server announces changes only to a client that is listening. */
  async #hearChanges(child: Child): Promise<void> {
    const session = await child.session.catch(() => undefined);
    const announces = ['tools', 'prompts', 'resources'].some((list) => session?.offers(list, 'listChanged'));
    while (session?.modern && announces && !child.stopping) {
      if ('error' in (await session.request('subscriptions/listen', { notifications: LIST_CHANGES }, {}))) return;
      await sleep(PATIENCE_MS, undefined, { ref: false });
    }
  }

  #announced(member: Member, child: Child, method: string, params: JsonObject): void {
    const personId = this.#config.isolation === 'shared' ? undefined : member.id;
    // Tools and prompts are announced by whoever lists them, once they have the new list.
    if (!/^notifications\/(tools|prompts)\//.test(method))
      this.#dependencies.announcements.post({ source: this.#name, personId, method, params });
    if (!method.endsWith('/list_changed') || this.#rereadDue.has(child)) return;
    this.#rereadDue.add(child);
    const reread = async (): Promise<void> => {
      const last = this.#lastChange.get(child);
      const restless = last && performance.now() - last.readAt < QUIET_MS;
      const pauseMs = restless ? Math.min(last.pauseMs * 2, RELIST_MS[1]) : RELIST_MS[0];
      await sleep(pauseMs, undefined, { ref: false });
      this.#rereadDue.delete(child);
      await this.#read(member, child, child.used ? 'used' : 'fresh');
      this.#lastChange.set(child, { readAt: performance.now(), pauseMs });
    };
    this.#reading.set(child, Promise.resolve(this.#reading.get(child)).then(reread));
  }

  /** What a fresh server offers holds for everyone. What it offers after one person has used it is for them alone. */
  async #read(member: Member, child: Child, state: 'fresh' | 'used'): Promise<void> {
    const { log } = this.#dependencies;
    const session = await child.session.catch(() => undefined);
    if (!session || child.stopping) return;
    const settings = this.digestFor(member);
    try {
      const offering = await learn(session, (message) =>
        log.warn({ source: this.#name }, `"${this.#name}": ${message}`),
      );
      if (child.stopping) return;
      const passing = !this.personal && state === 'used' && this.#config.isolation === 'person';
      const audience = this.personal || passing ? member.id : COMMON;
      if (this.offerings.set(audience, offering, passing ? undefined : settings)) this.onChange();
    } catch (error) {
      const key = this.keyOf(member.id);
      // A server that is busy with a call may be slow to list. One that has never listed is of no use.
      if (!this.offerings.has(this.personal ? member.id : COMMON)) this.children.fail(key, child, error);
      else if (!child.stopping)
        log.warn({ source: this.#name }, `"${this.#name}" keeps its last list. ${describeError(error)}`);
    }
  }
}
