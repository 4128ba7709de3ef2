/* The pieces that the pages of signing in are made of. */
import type { Account } from '../../../contracts/directory.ts';
import { html, type Content, type Html } from '../pages/html.ts';
import type { Page } from '../pages/page.ts';
import { PATHS } from './paths.ts';
import type { SignInConfig } from './sessions.ts';

const OR = html`<p class="or">or</p>`;

export function hidden(name: string, value: string): Html {
  return html`<input type="hidden" name="${name}" value="${value}" />`;
}

export function problemNote(message: string | undefined): Content {
  return message && html`<p class="error" role="alert">${message}</p>`;
}

export function nameOf({ name, login }: Pick<Account, 'name' | 'login'>): Html {
  return html`<strong>${name}</strong>${name !== login && ` (${login})`}`;
}

export function loginField(label: string, value: string, { readonly = false, hint = '' } = {}): Html {
  return html`<div>
    <label for="login">${label}</label>
    <input
      id="login"
      name="login"
      value="${value}"
      autocomplete="username"
      autocapitalize="none"
      spellcheck="false"
      required
      ${readonly && 'readonly'}
      ${hint && html`aria-describedby="login-hint"`}
    />
    ${hint && html`<p class="hint" id="login-hint">${hint}</p>`}
  </div>`;
}

/** A button for each issuer. `fields` are the form's hidden ones. */
function issuerButtons({ issuers }: SignInConfig, fields: Content, { secondary = false } = {}): Content {
  const buttons = issuers.map(
    ({ issuer, name }) =>
      html`<button name="issuer" value="${issuer}" class="${secondary && 'secondary'}">Continue with ${name}</button>`,
  );
  return issuers.length > 0 && html`<form method="post" action="${PATHS.federate}">${fields}${buttons}</form>`;
}

/** Every way in that the gateway offers: its issuers first, then `passwordForm`. */
export function waysIn(config: SignInConfig, fields: Content, passwordForm: Content): Content {
  const form = config.passwords && passwordForm;
  const buttons = issuerButtons(config, fields, { secondary: Boolean(form) });
  return [buttons, buttons && form && OR, form];
}

/** Signs out, and then asks who is to go on to `returnTo`. */
export function signOutForm(csrf: Html, label: string, returnTo: string): Html {
  return html`<form method="post" action="${PATHS.signOut}">
    ${csrf}${hidden('returnTo', returnTo)}<button class="secondary">${label}</button>
  </form>`;
}

/** Says why the person cannot go on, and offers the way `back` if there is one. */
export function deadEnd(status: number, title: string, message: string, back?: string): Page {
  return {
    status,
    title,
    body: html`<p>${message}</p>
      ${back && html`<a class="button secondary" href="${back}">Go back</a>`}`,
  };
}
