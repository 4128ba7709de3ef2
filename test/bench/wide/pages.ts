/* What browsers and OAuth clients ask for. */
import assert from 'node:assert/strict';
import { CONSOLE_API, CONSOLE_PATHS, type Home } from '../../../contracts/console-api.ts';
import { consoleClient } from '../../harness/console-client.ts';
import { callbackUrl, OAuthClient, PASSWORD } from '../../harness/oauth.ts';
import type { Jobs } from './jobs.ts';
import type { Site } from './site.ts';

/** As much of a browser as the broker's forms need. */
class Visitor {
  readonly #cookies = new Map<string, string>();
  url = '';
  page = '';

  /** Follows redirects to their end. */
  async open(url: string, form?: URLSearchParams): Promise<void> {
    const headers = { cookie: [...this.#cookies.values()].join('; ') };
    const response = await fetch(url, { headers, redirect: 'manual', ...(form && { method: 'POST', body: form }) });
    for (const [pair = ''] of response.headers.getSetCookie().map((line) => line.split(';'))) {
      this.#cookies.set(pair.slice(0, pair.indexOf('=')), pair);
    }
    [this.url, this.page] = [url, await response.text()];
    assert.ok(response.status < 400, `${url}: ${response.status} ${this.page}`);
    const onward = response.headers.get('location') ?? response.headers.get('refresh')?.replace('0; url=', '');
    if (onward) await this.open(new URL(onward, url).href);
  }

  /** Posts the page's hidden and ticked fields, and these, to its own path. */
  submit(typed: Record<string, string>): Promise<void> {
    const form = new URLSearchParams(typed);
    for (const [input, name = '', value = ''] of this.page.matchAll(/<input [^>]*name="(\w+)" value="(.*?)"[^>]*>/g)) {
      if (/"hidden"|checked/.test(input)) form.append(name, value);
    }
    return this.open(this.url, form);
  }
}

export async function pageJobs({ fleet, instance }: Site): Promise<Jobs> {
  const { url } = fleet.replica();
  // Not the owner, whose token a new password would end.
  const person = await instance.person('Visitor', 'editor');
  const { email } = person;
  const [{ inviteUrl }] = (await fleet.cli('gateway', 'director', 'invite', email)).json as [{ inviteUrl: string }];
  const browser = new Visitor();
  await browser.open(inviteUrl);
  await browser.submit({ password: PASSWORD });

  const client = await OAuthClient.register(url);
  async function authorize() {
    await browser.open(client.authorizationUrl({ resource: instance.url }));
    if (!browser.url.startsWith(await callbackUrl())) await browser.submit({ answer: 'allow' });
    return client.redeem(new URL(browser.url));
  }
  let tokens = await authorize();
  const { post } = await consoleClient(fleet, person);

  return {
    'Sign-in with a password': async () => {
      const visitor = new Visitor();
      await visitor.open(`${url}/sign-in`);
      await visitor.submit({ login: email, password: PASSWORD });
      assert.match(visitor.page, /You are signed in/);
    },
    'OAuth consent and code exchange': async () => assert.equal((tokens = await authorize()).status, 200),
    'OAuth refresh': async () => assert.equal((tokens = await client.refresh(tokens)).status, 200),
    'Console page, script and styles': async () => {
      for (const path of ['/', `${CONSOLE_PATHS.assets}/app.js`, `${CONSOLE_PATHS.assets}/app.css`]) {
        await new Visitor().open(url + path);
      }
    },
    'Console home': async () => assert.equal((await post<Home>(CONSOLE_API.home)).body.instances.length, 1),
  };
}
