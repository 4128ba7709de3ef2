import type { FastifyInstance } from 'fastify';
import { CONSOLE_PATHS } from '../../../contracts/console-api.ts';
import { sendOnward } from '../pages/page.ts';
import { signInPath } from './paths.ts';
import { policyOwed } from './session-routes.ts';
import { queryOf, type Site } from './site.ts';

/** Sends a signed-in browser into the web console. It is the gateway's own, so it needs no consent. */
export function consoleRoute(app: FastifyInstance, { directory, config, sessions }: Site): void {
  app.get(CONSOLE_PATHS.ticket, async (request, reply) => {
    const session = await sessions.find(request);
    const toSignIn = () => reply.redirect(signInPath(request.url), 303);
    if (!session || policyOwed(config, session.account)) return toSignIn();
    const { account, endsAt: expiresAt, consoleGrant: grantId } = session;
    const state = queryOf(request).get('state') ?? '';
    const entry = await directory.enterConsole({
      accountId: account.id,
      generation: account.generation,
      expiresAt,
      state,
      grantId,
    });
    if (!entry) return toSignIn();
    if (grantId || (await sessions.tieConsoleGrant(request, session, entry.grantId))) {
      return sendOnward(reply, entry.url);
    }
    // A grant that is not tied to the session would outlive signing out.
    await directory.revokeGrant({ grantId: entry.grantId });
    return toSignIn();
  });
}
