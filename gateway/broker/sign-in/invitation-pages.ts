import type { Account, Invitation } from '../../../contracts/directory.ts';
import { PASSWORD_LENGTH } from '../../accounts/passwords.ts';
import { html, type Content, type Html } from '../pages/html.ts';
import type { Page } from '../pages/page.ts';
import { invitePath, PATHS, signInPath } from './paths.ts';
import type { SignInConfig } from './sessions.ts';
import { hidden, loginField, nameOf, problemNote, signOutForm, waysIn } from './views.ts';

export type MemberInvitation = Extract<Invitation, { kind: 'member' }>;

/** Who is looking at an invitation, and what went wrong with their last try. */
export interface Visit {
  config: SignInConfig;
  code: string;
  csrf: Html;
  account: Account | undefined;
  /** An issuer has vouched for them, and they have no account yet. */
  isNewcomer: boolean;
  login: string;
  problem: string | undefined;
}

const NEW_PASSWORD = html`<div>
  <label for="password">New password</label>
  <input
    id="password"
    name="password"
    type="password"
    autocomplete="new-password"
    minlength="${PASSWORD_LENGTH.min}"
    aria-describedby="password-hint"
    required
  />
  <p class="hint" id="password-hint">At least ${PASSWORD_LENGTH.min} characters. A few unrelated words work well.</p>
</div>`;

export function invitationPage(invitation: Invitation, visit: Visit): Page {
  const { config, code, csrf, account, problem } = visit;
  const status = problem ? 400 : 200;
  if (invitation.kind === 'member') {
    const body = html`<p>
        This invitation is for <strong>${invitation.name}</strong>, to use the tools of
        <strong>${invitation.instance}</strong> with the role <strong>${invitation.role}</strong>.
      </p>
      ${problemNote(problem)}${waysToJoin(invitation, visit)}`;
    return { status, title: `Join ${invitation.instance}`, body };
  }
  const fields = [loginField('You sign in as', invitation.login, { readonly: true }), NEW_PASSWORD];
  const isSomeoneElse = account && account.login !== invitation.login;
  const body = html`<p>This invitation is for ${nameOf(invitation)}. It works once.</p>
    ${isSomeoneElse && html`<p class="notice">You are signed in as ${nameOf(account)}. Going on switches this browser to the invited account.</p>`}
    ${problemNote(problem)}
    ${waysIn(config, [csrf, hidden('code', code)], redeemForm(visit, 'password', fields, 'Set password'))}`;
  return { status, title: 'Set up your account', body };
}

function waysToJoin({ mayCreateAccount }: MemberInvitation, visit: Visit): Content {
  const { config, code, csrf, account } = visit;
  if (account) {
    return html`<p>You are signed in as ${nameOf(account)}. Join with this account?</p>
      ${redeemForm(visit, 'account', hidden('accountId', account.id), 'Join with this account')}
      ${signOutForm(csrf, 'Use another account', invitePath(code))}`;
  }
  const username = loginField('Choose a username', visit.login, { hint: 'Letters, digits, dots and hyphens.' });
  if (visit.isNewcomer) return redeemForm(visit, 'identity', username, 'Create account and join');

  const signIn = signInPath(invitePath(code));
  if (!mayCreateAccount) {
    return html`<a class="button" href="${signIn}">Sign in to join</a>
      <p class="hint">No account yet? Ask whoever runs this gateway for one, then open this link again.</p>`;
  }
  const passwordForm = redeemForm(visit, 'newAccount', [username, NEW_PASSWORD], 'Create account and join');
  return html`${waysIn(config, [csrf, hidden('code', code)], passwordForm)}
  ${config.passwords && html`<p class="hint">Already have an account? <a href="${signIn}">Sign in</a></p>`}`;
}

function redeemForm({ code, csrf }: Visit, by: string, fields: Content, action: string): Html {
  return html`<form method="post" action="${invitePath(code)}">
    ${csrf}${hidden('by', by)}${fields}<button>${action}</button>
  </form>`;
}

export function deadInvitationPage(reason: string): Page {
  const body = html`<p>${reason}</p>
    <a class="button secondary" href="${PATHS.signIn}">Sign in</a>`;
  return { status: 410, title: 'This invitation does not work', body };
}

export function joinedPage({ instance, url }: MemberInvitation, account: Account): Page {
  const body = html`<p>In your AI client, add a connector or remote MCP server, and paste this URL.</p>
    <code class="copy">${url}</code>
    <p>The client will send you back here to approve it, as ${nameOf(account)}.</p>
    <p class="hint"><a href="${PATHS.account}">Your account</a></p>`;
  return { title: `You have joined ${instance}`, body };
}
