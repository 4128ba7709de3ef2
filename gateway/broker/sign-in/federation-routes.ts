import type { FastifyInstance, FastifyReply } from 'fastify';
import { AuthorizationResponseError } from 'openid-client';
import type { Identity } from '../../../contracts/directory.ts';
import { formOf } from '../pages/forms.ts';
import { sendOnward, sendPage, type Page } from '../pages/page.ts';
import type { Issuer } from './issuer.ts';
import { callbackPath, invitePath, localPath, PATHS, signInPath } from './paths.ts';
import { queryOf, type Attempt, type Site } from './site.ts';
import { deadEnd } from './views.ts';

const STRAY = deadEnd(
  400,
  'This sign-in has expired',
  'It took too long, or it was started in another tab or browser. Start it again from here.',
  PATHS.signIn,
);

/** To an issuer and back. Leaving takes a form, so no other site can have a visitor's identity linked to an account. */
export function federationRoutes(app: FastifyInstance, site: Site): void {
  const { issuers, attempts, log } = site;
  const issuerAt = (url: string | null | undefined) => issuers.find(({ config }) => config.issuer === url);

  function failure({ config: { issuer, name } }: Issuer, error: unknown, back: string): Page {
    // Not the whole error, whose cause may hold tokens.
    const { message, error: code, cause } = error as Error & { error?: string };
    log.warn(
      { issuer, reason: message, code, cause: cause instanceof Error ? cause.message : undefined },
      'A federated sign-in failed',
    );
    if (error instanceof AuthorizationResponseError) {
      return deadEnd(403, `${name} did not sign you in`, 'The sign-in was cancelled or refused there.', back);
    }
    const remedy =
      'Try again in a few minutes. If it keeps failing, tell whoever runs this gateway: its log has the cause.';
    return deadEnd(
      502,
      `Signing in with ${name} is not working`,
      `It could not be reached, or its answer could not be verified. ${remedy}`,
      back,
    );
  }

  app.post(PATHS.federate, async (request, reply) => {
    const form = formOf(request);
    const issuer = issuerAt(form.get('issuer'));
    if (!issuer) return sendPage(reply, STRAY);
    const purpose = { returnTo: localPath(form.get('returnTo')), code: form.get('code') ?? undefined };
    try {
      const { url, challenge } = await issuer.begin();
      await attempts.write(reply, { ...challenge, ...purpose, issuer: issuer.config.issuer });
      return sendOnward(reply, url);
    } catch (error) {
      return sendPage(reply, failure(issuer, error, startOf(purpose)));
    }
  });

  app.get(`${PATHS.callback}/:host`, async (request, reply) => {
    const query = queryOf(request);
    const attempt = await attempts.read(request);
    const issuer = issuerAt(attempt?.issuer);
    const isExpected =
      attempt?.state === query.get('state') && request.url.startsWith(`${callbackPath(attempt.issuer)}?`);
    if (!issuer || !isExpected) return sendPage(reply, STRAY);
    attempts.clear(reply);

    const answer = await issuer
      .finish(query, attempt)
      .catch((error: unknown) => failure(issuer, error, startOf(attempt)));
    if (!('subject' in answer)) return sendPage(reply, answer);
    if (answer.unmet.length > 0) {
      const message = `${issuer.config.name} did not confirm what this gateway requires: ${answer.unmet.join(', ')}. Ask whoever runs this gateway.`;
      return sendPage(reply, deadEnd(403, 'You cannot sign in with this account', message, startOf(attempt)));
    }
    return admit(site, reply, issuer, { issuer: attempt.issuer, subject: answer.subject }, attempt);
  });
}

/** Signs in the account that is linked to `identity`. Only an invitation can link one, or make one. */
async function admit(site: Site, reply: FastifyReply, { config }: Issuer, identity: Identity, attempt: Attempt) {
  const { directory, sessions, newcomers, log } = site;
  const { code, returnTo } = attempt;
  const vouching = { issuer: identity.issuer, notAfter: Date.now() + config.maxAge };
  const refuse = (title: string, message: string) => sendPage(reply, deadEnd(403, title, message, startOf(attempt)));

  if (code !== undefined) {
    const invitation = await directory.invitation({ code });
    if ('declined' in invitation) return reply.redirect(invitePath(code), 303);
    if (invitation.kind === 'account') {
      const outcome = await directory.redeem({ code, redemption: { by: 'identity', identity } });
      if ('declined' in outcome) return refuse('The invitation was not accepted', outcome.message);
      await sessions.start(reply, outcome.account, vouching);
      return reply.redirect(PATHS.account, 303);
    }
    if (invitation.mayCreateAccount && !(await directory.resolveIdentity(identity))) {
      await newcomers.write(reply, { identity, code, notAfter: vouching.notAfter });
      return reply.redirect(invitePath(code), 303);
    }
  }

  const account = await directory.resolveIdentity(identity);
  if (!account) {
    log.info(identity, 'Refused a sign-in by an identity that is linked to no active account');
    const message = `${config.name} knows you as “${identity.subject}”, which is linked to no active account here. Ask whoever runs this gateway for an invitation.`;
    return refuse('You have no account here', message);
  }
  await sessions.start(reply, account, vouching);
  return reply.redirect(signInPath(code === undefined ? returnTo : invitePath(code)), 303);
}

/** The page that the person set out from. */
function startOf({ code, returnTo }: Pick<Attempt, 'code' | 'returnTo'>): string {
  return code === undefined ? signInPath(returnTo, { again: true }) : invitePath(code);
}
