import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Account, Redemption } from '../../../contracts/directory.ts';
import { formOf } from '../pages/forms.ts';
import { sendPage } from '../pages/page.ts';
import { deadInvitationPage, invitationPage, joinedPage, type MemberInvitation } from './invitation-pages.ts';
import { PATHS, signInPath } from './paths.ts';
import type { Newcomer, Site } from './site.ts';

/** The page with the URL to paste can be reloaded for this long. */
const JOINED_SECONDS = 86_400;
const JOINED = 'joined';

type Route = { Params: { code: string } };

interface Visitor {
  account: Account | undefined;
  newcomer: Newcomer | undefined;
}

/** Both kinds of invitation. Only a form spends one: mail scanners and link previews open every link. */
export function invitationRoutes(app: FastifyInstance, site: Site): void {
  const { directory, artifacts, config, forms, sessions, newcomers } = site;

  async function visitorOf(request: FastifyRequest<Route>): Promise<Visitor> {
    const newcomer = await newcomers.read(request);
    return {
      account: (await sessions.find(request))?.account,
      newcomer: newcomer?.code === request.params.code ? newcomer : undefined,
    };
  }

  async function show(request: FastifyRequest<Route>, reply: FastifyReply, problem?: string) {
    const { code } = request.params;
    const invitation = await directory.invitation({ code });
    if ('declined' in invitation) return sendPage(reply, deadInvitationPage(invitation.message));
    const { account, newcomer } = await visitorOf(request);
    const visit = { config, code, account, problem, isNewcomer: newcomer !== undefined };
    const login = formOf(request).get('login') ?? '';
    return sendPage(reply, invitationPage(invitation, { ...visit, login, csrf: forms.csrfField(request, reply) }));
  }

  app.get<Route>(`${PATHS.invite}/:code`, (request, reply) => show(request, reply));

  app.post<Route>(`${PATHS.invite}/:code`, async (request, reply) => {
    const { code } = request.params;
    const invitation = await directory.invitation({ code });
    const visitor = await visitorOf(request);
    const redemption = redemptionOf(formOf(request), visitor, config.passwords);
    if ('declined' in invitation || !redemption) return show(request, reply, 'That page was out of date. Try again.');
    const outcome = await directory.redeem({ code, redemption });
    if ('declined' in outcome) return show(request, reply, outcome.message);

    const { newcomer } = visitor;
    if (newcomer) newcomers.clear(reply);
    if (redemption.by === 'identity' && newcomer) {
      await sessions.start(reply, outcome.account, { issuer: newcomer.identity.issuer, notAfter: newcomer.notAfter });
    } else if (redemption.by !== 'account') {
      await sessions.start(reply, outcome.account);
    }
    if (invitation.kind === 'account') return reply.redirect(PATHS.account, 303);
    await artifacts.put(JOINED, outcome.account.id, invitation, JOINED_SECONDS);
    return reply.redirect(signInPath(PATHS.joined), 303);
  });

  app.get(PATHS.joined, async (request, reply) => {
    const account = (await sessions.find(request))?.account;
    const joined = account && (await artifacts.get<MemberInvitation>(JOINED, account.id));
    return joined ? sendPage(reply, joinedPage(joined, account)) : reply.redirect(PATHS.account, 303);
  });
}

/** What the form asks for, if this visitor may ask it. Who they are never comes from the form. */
function redemptionOf(
  form: URLSearchParams,
  { account, newcomer }: Visitor,
  passwords: boolean,
): Redemption | undefined {
  const by = form.get('by');
  const username = form.get('login')?.trim() ?? '';
  const password = form.get('password') ?? '';
  if (by === 'password' && passwords) return { by, password };
  if (by === 'newAccount' && passwords) return { by, username, password };
  if (by === 'identity' && newcomer) return { by, identity: newcomer.identity, username };
  // The page named an account. Another tab may have signed in a different one since.
  if (by === 'account' && account?.id === form.get('accountId')) return { by, accountId: account.id };
  return undefined;
}
