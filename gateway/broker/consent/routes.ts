import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import type { Interaction } from 'oidc-provider';
import { z } from 'zod';
import { Throttle } from '../../auth/throttle.ts';
import { CONSENT_PATH, ENDPOINTS } from '../oauth/paths.ts';
import { sendOnward, sendPage } from '../pages/page.ts';
import { type ConsentOptions, seekConsent } from './consent.ts';
import { deviceAnsweredPage, deviceCodePage, expiredPage } from './pages.ts';

/** For one account. A user code is one of 20^8, so this leaves no hope of guessing one. */
const DEVICE_PAGE_RATE = { perSecond: 0.1, burst: 30 };

const DeviceQuery = z.object({ user_code: z.string().max(32).default('').catch('') });

/** The pages on which a person answers a client in the browser, or a device. */
export const consentRoutes: FastifyPluginAsync<ConsentOptions> = async (app, options) => {
  const { provider, signIn, forms } = options;
  const throttle = new Throttle();
  forms.accept(app);

  const toSignIn = (request: FastifyRequest, reply: FastifyReply) => reply.redirect(signIn.url(request.url), 303);

  app.route({
    method: ['GET', 'POST'],
    url: `${CONSENT_PATH}/:uid`,
    async handler(request, reply) {
      // It is found by a cookie, so a link to this page is useless in another browser.
      const interaction = await (await provider()).interactionDetails(request.raw, reply.raw).catch((error: Error) => {
        if (error.name !== 'SessionNotFound') throw error;
      });
      if (!interaction) return sendPage(reply, expiredPage);
      const session = await signIn.current(request);
      if (!session) return toSignIn(request, reply);
      if (session.signedInAt < earliestSignIn(interaction)) {
        return reply.redirect(signIn.url(request.url, { again: true }), 303);
      }

      const answer = await seekConsent(options, { request, reply, session, params: interaction.params });
      if (answer === undefined) return reply;
      if (answer === 'denied') {
        interaction.result = { error: 'access_denied', error_description: 'The person did not allow it.' };
      } else {
        // `write:files` is not among `read write` to oidc-provider, so the request becomes what was allowed.
        interaction.params.scope = answer.scope;
        interaction.result = {
          login: { accountId: session.account.id, ts: Math.floor(session.signedInAt / 1000) },
          consent: { grantId: answer.grantId },
        };
      }
      await interaction.persist();
      return sendOnward(reply, interaction.returnTo);
    },
  });

  app.route({
    method: ['GET', 'POST'],
    url: ENDPOINTS.code_verification,
    async handler(request, reply) {
      const session = await signIn.current(request);
      if (!session) return toSignIn(request, reply);
      const typed = DeviceQuery.parse(request.query).user_code;
      if (!typed) return sendPage(reply, deviceCodePage());
      const wait = throttle.take(session.account.id, DEVICE_PAGE_RATE);
      if (wait > 0) {
        return sendPage(reply, { ...deviceCodePage(typed, `Too many tries. Wait ${wait} seconds.`), status: 429 });
      }

      const letters = typed.toUpperCase().replaceAll(/[^A-Z]/g, '');
      const code = await (await provider()).DeviceCode.findByUserCode(letters);
      if (!code?.params || code.accountId || code.error) {
        const problem = 'That code is mistyped, used or out of date. Check it, or run the command again.';
        return sendPage(reply, deviceCodePage(typed, problem));
      }

      const userCode = `${letters.slice(0, 4)}-${letters.slice(4)}`;
      const answer = await seekConsent(options, { request, reply, session, params: code.params, userCode });
      if (answer === undefined) return reply;
      const outcome =
        answer === 'denied'
          ? { error: 'access_denied', errorDescription: 'The person did not allow it.' }
          : { ...answer, accountId: session.account.id };
      await Object.assign(code, outcome).save();
      return sendPage(reply, deviceAnsweredPage(answer !== 'denied'));
    },
  });
};

/** What `prompt=login` or `max_age` demands. It counts from the request, so a sign-in made for it never goes stale. */
function earliestSignIn({ params: { prompt, max_age: maxAge }, iat }: Interaction): number {
  const again = typeof prompt === 'string' && prompt.split(' ').includes('login');
  return (iat - (again ? 0 : Number(maxAge ?? Infinity))) * 1000;
}
