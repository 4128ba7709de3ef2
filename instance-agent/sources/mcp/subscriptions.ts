import type { Response } from './connection.ts';
import type { Session } from './session.ts';

/** A listening client renews its subscriptions well within this time. Those of one that has gone then lapse. */
const LEASE_MS = 90_000;
const SUBSCRIBE_TIMEOUT_MS = 10_000;
const MAX_SUBSCRIPTIONS = 1000;

/** The resources to which one server has been subscribed, each for as long as some client renews it. */
export class Subscriptions {
  readonly #leases = new Map<string, { until: number; made: Promise<Response> }>();

  get wanted(): boolean {
    const now = performance.now();
    return [...this.#leases.values()].some(({ until }) => until > now);
  }

  async renew(session: Session, uri: string): Promise<Response> {
    const until = performance.now() + LEASE_MS;
    if (!this.#leases.has(uri)) this.#dropLapsed(session);
    if (!this.#leases.has(uri) && this.#leases.size >= MAX_SUBSCRIPTIONS) return { lost: 'unsent' };
    const made = this.#leases.get(uri)?.made ?? this.#subscribe(session, uri);
    this.#leases.set(uri, { until, made });
    const response = await made;
    if (!('result' in response)) this.#leases.delete(uri);
    return response;
  }

  async #subscribe(session: Session, uri: string): Promise<Response> {
    if (!session.modern) return session.request('resources/subscribe', { uri }, { timeoutMs: SUBSCRIBE_TIMEOUT_MS });
    // This request is answered only when its stream ends. The next renewal then opens another.
    void session
      .request('subscriptions/listen', { notifications: { resourceSubscriptions: [uri] } }, {})
      .then(() => this.#leases.delete(uri));
    return { result: {} };
  }

  /** The stream of a newer server stays open until the child stops, so its lease stays on record. */
  #dropLapsed(session: Session): void {
    for (const [uri, { until }] of session.modern ? [] : this.#leases) {
      if (until > performance.now()) continue;
      this.#leases.delete(uri);
      void session.request('resources/unsubscribe', { uri }, { timeoutMs: SUBSCRIBE_TIMEOUT_MS });
    }
  }
}
