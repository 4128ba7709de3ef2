import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { CONSOLE_PATHS } from '../../contracts/console-api.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import type { Bearers, Principal } from '../auth/bearers.ts';
import { Cookie } from '../broker/pages/cookies.ts';
import { sendPage } from '../broker/pages/page.ts';
import { localPath } from '../broker/sign-in/paths.ts';
import { queryOf } from '../broker/sign-in/site.ts';
import { deadEnd } from '../broker/sign-in/views.ts';
import { digestOf, newSecret } from '../store/identifiers.ts';
import type { GatewayStore } from '../store/store.ts';
import { spendTicket } from './tickets.ts';

const KIND = 'consoleSession';

/** Time enough to sign in, even through an issuer that asks for a second factor. */
const SIGN_IN_SECONDS = 30 * 60;

const SPENT = deadEnd(
  410,
  'This link no longer works',
  'A link into the console works once, for a short while, and in the browser that asked for it.',
  CONSOLE_PATHS.signIn,
);

export interface SessionParts {
  store: GatewayStore;
  bearers: Bearers;
  publicUrl: () => string;
  brokerUrl: () => string;
}

/** Ties a browser to the console's grant. The broker, which may be on another host, vouches for it with a ticket. */
export class ConsoleSessions {
  readonly #parts: SessionParts;
  readonly #session: Cookie;
  /** While the browser is away signing in: a nonce, then the view to return to. */
  readonly #attempt: Cookie;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.#session = new Cookie('postern-console', parts.publicUrl);
    this.#attempt = new Cookie('postern-console-attempt', parts.publicUrl);
  }

  /** Checked as a bearer token is, so a revoked grant or a fenced account loses the console as quickly. */
  async principalOf(request: FastifyRequest): Promise<Principal | undefined> {
    const { store, bearers } = this.#parts;
    const id = this.#session.read(request);
    const grantId = id && (await store.artifacts.get<string>(KIND, id));
    const principal = grantId ? await bearers.ofGrant(grantId) : undefined;
    return isRefusal(principal) ? undefined : principal;
  }

  async end(reply: FastifyReply): Promise<void> {
    await this.#parts.store.artifacts.delete(KIND, this.#session.read(reply.request) ?? '');
    this.#session.clear(reply);
  }

  addRoutes(app: FastifyInstance): void {
    const { store, brokerUrl } = this.#parts;

    app.get(CONSOLE_PATHS.signIn, (request, reply) => {
      // Tabs that set out together share one nonce, so that each of them can come back.
      const nonce = this.#attempt.read(request)?.split(' ')[0] || newSecret();
      this.#attempt.write(reply, `${nonce} ${localPath(queryOf(request).get('returnTo') ?? '/')}`, SIGN_IN_SECONDS);
      const state = new URLSearchParams({ state: digestOf(nonce) });
      return reply.redirect(`${brokerUrl()}${CONSOLE_PATHS.ticket}?${state.toString()}`, 303);
    });

    app.get(CONSOLE_PATHS.enter, { exposeHeadRoute: false }, async (request, reply) => {
      const ticket = await spendTicket(store, queryOf(request).get('ticket') ?? '');
      const [nonce, returnTo] = this.#attempt.read(request)?.split(' ') ?? [];
      // Whoever asks for a ticket chooses its state, so a browser without a nonce must match none.
      const forThisBrowser = ticket?.state === undefined || (nonce && ticket.state === digestOf(nonce));
      if (!ticket || !forThisBrowser) return sendPage(reply, SPENT);
      const [id, seconds] = [newSecret(), Math.ceil((ticket.expiresAt - Date.now()) / 1000)];
      await store.artifacts.put(KIND, id, ticket.grantId, seconds);
      this.#session.write(reply, id, seconds);
      return reply.redirect(ticket.state === undefined ? '/' : localPath(returnTo), 303);
    });
  }
}
