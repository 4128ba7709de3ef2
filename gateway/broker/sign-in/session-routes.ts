import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Account } from '../../../contracts/directory.ts';
import { formOf } from '../pages/forms.ts';
import { html } from '../pages/html.ts';
import { sendOnward, sendPage } from '../pages/page.ts';
import { localPath, PATHS, signInPath } from './paths.ts';
import type { SignInConfig } from './sessions.ts';
import { queryOf, type Site } from './site.ts';
import { deadEnd, hidden, loginField, nameOf, problemNote, signOutForm, waysIn } from './views.ts';

const PASSWORDS_OFF = deadEnd(
  403,
  'Passwords are not used here',
  'Sign in through your organisation instead.',
  PATHS.signIn,
);

/** The use policy, if this account has yet to accept its current version. */
export function policyOwed({ usePolicy }: SignInConfig, account: Account): SignInConfig['usePolicy'] {
  return usePolicy?.version === account.acceptedPolicy ? undefined : usePolicy;
}

/** Signing in with a password, accepting the use policy, the account page and signing out. */
export function sessionRoutes(app: FastifyInstance, site: Site): void {
  const { directory, config, forms, sessions, consoleUrl } = site;

  app.get(PATHS.signIn, async (request, reply) => {
    const query = queryOf(request);
    const returnTo = localPath(query.get('returnTo'));
    const session = query.has('again') ? undefined : await sessions.find(request);
    if (!session) return askWho(site, reply, returnTo);
    const policy = policyOwed(config, session.account);
    if (!policy) return reply.redirect(returnTo, 303);

    const csrf = forms.csrfField(request, reply);
    const body = html`<p>
        You are signed in as ${nameOf(session.account)}. To go on, accept the terms for using this gateway.
      </p>
      ${policy.text && html`<div class="document">${policy.text}</div>`}
      ${policy.url && html`<p><a href="${policy.url}" target="_blank">Read the use policy (opens a new tab)</a></p>`}
      <p class="hint">Version ${policy.version}</p>
      <form method="post" action="${PATHS.policy}">
        ${csrf}${hidden('returnTo', returnTo)}${hidden('version', policy.version)}<button>Accept and continue</button>
      </form>
      ${signOutForm(csrf, 'Decline and sign out', returnTo)}`;
    return sendPage(reply, { title: 'Use policy', body });
  });

  app.post(PATHS.signIn, async (request, reply) => {
    if (!config.passwords) return sendPage(reply, PASSWORDS_OFF);
    const form = formOf(request);
    const returnTo = localPath(form.get('returnTo'));
    const login = form.get('login')?.trim() ?? '';
    const outcome = await directory.checkPassword({ login, password: form.get('password') ?? '', address: request.ip });
    if ('declined' in outcome) return askWho(site, reply, returnTo, { login, message: outcome.message });
    await sessions.start(reply, outcome.account);
    return sendOnward(reply, signInPath(returnTo));
  });

  app.post(PATHS.policy, async (request, reply) => {
    const form = formOf(request);
    const session = await sessions.find(request);
    const version = form.get('version');
    // If the policy changed while it was being read, the next page shows the new one.
    if (session && version === config.usePolicy?.version) {
      await directory.acceptPolicy({ accountId: session.account.id, version });
    }
    return sendOnward(reply, signInPath(localPath(form.get('returnTo'))));
  });

  app.get(PATHS.account, async (request, reply) => {
    const session = await sessions.find(request);
    if (!session || policyOwed(config, session.account)) return reply.redirect(signInPath(PATHS.account), 303);
    const body = html`<p>You are signed in as ${nameOf(session.account)}.</p>
      <p><a href="${consoleUrl()}">Open the console</a></p>
      ${signOutForm(forms.csrfField(request, reply), 'Sign out', PATHS.account)}
      <p class="hint">This signs out only this browser. The apps that you have connected stay connected.</p>`;
    return sendPage(reply, { title: 'Your account', body });
  });

  app.post(PATHS.signOut, async (request, reply) => {
    await sessions.end(reply);
    return reply.redirect(signInPath(localPath(formOf(request).get('returnTo'))), 303);
  });
}

function askWho(
  { config, forms }: Site,
  reply: FastifyReply,
  returnTo: string,
  failed?: { login: string; message: string },
) {
  const fields = [forms.csrfField(reply.request, reply), hidden('returnTo', returnTo)];
  const passwordForm = html`<form method="post" action="${PATHS.signIn}">
    ${fields}${loginField('Email or username', failed?.login ?? '')}
    <div>
      <label for="password">Password</label>
      <input id="password" name="password" type="password" autocomplete="current-password" required />
    </div>
    <button>Sign in</button>
  </form>`;
  const body = html`${problemNote(failed?.message)}${waysIn(config, fields, passwordForm)}
    <p class="hint">
      No account yet${config.passwords && ', or lost your password'}? Ask whoever runs this gateway for an invitation.
    </p>`;
  return sendPage(reply, { status: failed ? 403 : 200, title: 'Sign in', body });
}
