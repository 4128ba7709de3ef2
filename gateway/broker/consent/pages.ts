import { isLoopback } from '../../../contracts/addresses.ts';
import type { Account } from '../../../contracts/directory.ts';
import { type Content, html, type Html } from '../pages/html.ts';
import type { Page } from '../pages/page.ts';
import { isPower, sourceOf } from './scopes.ts';

/** All that a person is told before they answer. */
export interface Question {
  client: {
    name: string;
    builtIn: boolean;
    /** The host of its metadata document. A registered client has only its own word. */
    publisher: string | undefined;
  };
  redirect: URL | undefined;
  gateway: string;
  account: Account;
  /** The instance that was asked for by name, which need not exist. */
  named: string | undefined;
  instance: { id: string; name: string } | null;
  mayChoose: boolean;
  scopes: string[];
  /** Those that the person can untick. */
  sources: string[];
  userCode: string | undefined;
  csrfField: Html;
  switchUrl: string;
}

const POWERS: Record<string, [label: string, hint: string]> = {
  manage: ['Manage people, instances and accounts', 'As far as your own role allows.'],
  diagnose: ["Diagnose other people's instances", 'Only if you are an admin of this gateway.'],
};

export function consentPage(question: Question, problem?: string): Page {
  const { client, account, instance, userCode, csrfField } = question;
  const warning =
    userCode &&
    html`<p class="notice">
      Allow this only if you ran the command yourself, just now, and your terminal shows this code. Whoever ran it will
      act as you.
    </p>`;
  return {
    status: problem ? 400 : 200,
    title: userCode ? 'Sign in from a terminal?' : 'Allow this client?',
    body: html`<p>
        <strong><bdi>${client.name}</bdi></strong> asks to act as you on
        <strong>${instance?.name ?? question.gateway}</strong>. ${provenance(client)}
      </p>
      ${problem && html`<p class="error" role="alert">${problem}</p>`} ${warning} ${facts(question)}
      ${!instance && instanceChoice(question)}
      <form method="post">
        ${csrfField}
        <input type="hidden" name="account" value="${account.id}" />
        ${accessChoices(question)} ${sourceChoices(question)} ${powerChoices(question)}
        <div class="actions">
          <button name="answer" value="deny" class="secondary">Deny</button>
          <button name="answer" value="allow">Allow</button>
        </div>
      </form>
      ${instance && instanceChoice(question)}`,
  };
}

/** The same whether or not the instance exists. */
export function outsiderPage(question: Question): Page {
  return {
    status: 403,
    title: 'No access to this instance',
    body: html`<p>
        Either there is no instance named <strong>${question.named}</strong>, or you are not one of its people. Check
        the address, or ask its owner for an invitation.
      </p>
      ${facts(question)}
      <form method="post">
        ${question.csrfField}
        <button name="answer" value="deny" class="secondary">Cancel</button>
      </form>
      ${instanceChoice(question)}`,
  };
}

function provenance({ builtIn, publisher }: Question['client']): Content {
  if (builtIn) return undefined;
  return publisher
    ? html`The client's name is published by <strong>${publisher}</strong>.`
    : "The client's name is its own claim, which nobody has checked. Go by the address below.";
}

function facts({ account, redirect, userCode, switchUrl }: Question): Html {
  return html`<dl>
    ${
      userCode &&
      html`<dt>Code</dt>
        <dd>
          <strong><code>${userCode}</code></strong>
        </dd>`
    }
    <dt>You are</dt>
    <dd>
      <bdi>${account.name}</bdi><small>${account.login}</small><small><a href="${switchUrl}">Not you?</a></small>
    </dd>
    ${
      redirect &&
      html`<dt>Returns to</dt>
        <dd>${destination(redirect)}</dd>`
    }
  </dl>`;
}

/** The host in an application's own scheme proves nothing, so the scheme is shown with it. */
function destination({ protocol, host, href }: URL): Html {
  if (protocol === 'https:') return html`<strong>${host}</strong>`;
  if (protocol === 'http:' && isLoopback(href)) {
    return html`<strong>${host}</strong><small>A program on this device</small>`;
  }
  return html`<strong>${protocol}//${host}</strong><small>The app on this device that opens ${protocol} links</small>`;
}

function choice(type: 'radio' | 'checkbox', name: string, value: string, on: boolean, label: string, hint?: string) {
  return html`<label class="choice">
    <input type="${type}" name="${name}" value="${value}" ${on && 'checked'} />
    <span>${label}${hint && html`<small>${hint}</small>`}</span>
  </label>`;
}

function accessChoices({ scopes }: Question): Content {
  if (scopes.every(isPower)) return undefined;
  const writes = scopes.filter((scope) => scope.startsWith('write'));
  const where = writes.includes('write') ? '' : ` in ${writes.map(sourceOf).join(', ')}`;
  const hint = 'Call tools that change things, in your name and within your role.';
  return html`<fieldset>
    <legend>It may</legend>
    ${writes.length > 0 && choice('radio', 'access', 'write', true, `Read, and make changes${where}`, hint)}
    ${choice('radio', 'access', writes.length > 0 ? 'read' : 'asked', writes.length === 0, 'Only read', 'Call tools that look things up.')}
  </fieldset>`;
}

function sourceChoices({ sources, scopes }: Question): Content {
  if (sources.length === 0) return undefined;
  const open = scopes.includes('read') || scopes.includes('write');
  return html`<fieldset>
    <legend>In these sources</legend>
    ${sources.map((source) => choice('checkbox', 'source', source, true, source))}
    ${sources.map((source) => html`<input type="hidden" name="shown" value="${source}" />`)}
    ${open && html`<small>With all of them ticked, it also reaches sources that are added later.</small>`}
  </fieldset>`;
}

function powerChoices({ scopes }: Question): Content {
  const asked = Object.entries(POWERS).filter(([power]) => scopes.includes(power));
  if (asked.length === 0) return undefined;
  return html`<fieldset>
    <legend>${scopes.every(isPower) ? 'It may' : 'It may also'}</legend>
    ${asked.map(([power, [label, hint]]) => choice('checkbox', 'power', power, true, label, hint))}
  </fieldset>`;
}

function instanceChoice({ mayChoose, instance }: Question): Content {
  if (!mayChoose) return undefined;
  return html`<details ${!instance && 'open'}>
    <summary>Connecting to ${instance ? 'another' : 'an'} instance?</summary>
    <form method="get">
      <label>
        Its name
        <input name="instance" required autocapitalize="none" spellcheck="false" />
        <span class="hint">What follows /mcp/ in the address that you gave the client.</span>
      </label>
      <button class="secondary">Use this instance</button>
    </form>
  </details>`;
}

export function deviceCodePage(typed = '', problem?: string): Page {
  return {
    status: problem ? 400 : 200,
    title: 'Sign in from a terminal',
    body: html`<p>Type the code that the <code>postern</code> command printed.</p>
      ${problem && html`<p class="error" role="alert">${problem}</p>`}
      <form method="get">
        <label>
          Code
          <input
            name="user_code"
            value="${typed}"
            required
            autofocus
            autocomplete="off"
            autocapitalize="characters"
            spellcheck="false"
          />
        </label>
        <button>Continue</button>
      </form>`,
  };
}

export function deviceAnsweredPage(allowed: boolean): Page {
  return allowed
    ? { title: 'Your terminal is signed in', body: html`<p>You can close this page and go back to it.</p>` }
    : { title: 'Denied', body: html`<p>The terminal got no access. You can close this page.</p>` };
}

export const expiredPage: Page = {
  status: 400,
  title: 'This request has ended',
  body: html`<p>It was answered, ran out of time, or began in another browser. Connect again from your client.</p>`,
};

export function failedRequestPage(code: string, description: string | undefined): Page {
  return {
    title: 'The client could not be connected',
    body: html`<p>
        Nothing was allowed. Connect again from your client. If this page comes back, remove the server there and add it
        again.
      </p>
      <p class="error"><code>${code}</code>${description && `: ${description}`}</p>`,
  };
}
