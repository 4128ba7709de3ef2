import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { startFleet, type Fleet, type Instance } from '../harness/fleet.ts';
import { createIssuer } from '../harness/issuer.ts';
import { freePort, onCleanUp } from '../harness/scratch.ts';
import { arriveAt, inviteAccount, inviteMember, open, PASSWORD, press, setPassword, signIn } from './sign-in-steps.ts';

let fleet: Fleet;
let site: string;

beforeAll(async () => {
  // Passwords must work beside an issuer, even one that is down.
  fleet = await startFleet({ config: { issuers: [(await createIssuer('Campus')).config] } });
  site = fleet.replica().url;
});

/** A browser that is signed in to a new account. */
async function signedIn(email: string, name = 'Ada Lovelace'): Promise<Page> {
  const page = await open(await inviteAccount(fleet, email, name));
  await setPassword(page);
  await arriveAt(page, 'Your account');
  return page;
}

/** Serves `markup` from another port of the gateway's host, with which it shares cookies. */
async function neighbour(markup: string): Promise<string> {
  const port = await freePort();
  const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end(markup));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${port}`;
}

describe('an account invitation', () => {
  test('survives being opened, sets the password once, and is named in no Referer', async () => {
    const link = await inviteAccount(fleet, 'ada@example.com', 'Ada Lovelace');
    expect((await fetch(link)).status).toBe(200);
    const page = await open(link);
    await arriveAt(page, 'Set up your account', 'invitation-account');

    const posted = page.waitForRequest((request) => request.method() === 'POST');
    await setPassword(page);
    expect(await (await posted).headerValue('referer')).toBeNull();
    expect(await arriveAt(page, 'Your account', 'account')).toContain('Ada Lovelace (ada@example.com)');

    await page.goto(link);
    expect(await arriveAt(page, 'This invitation does not work', 'invitation-used')).toContain('has been used');
  });

  test('keeps markup in a name as text', async () => {
    const name = '"><script>alert(1)</script><img src=x>';
    const page = await signedIn('markup@example.com', name);

    expect(await arriveAt(page, 'Your account')).toContain(name);
    expect(await page.locator('script, img').count()).toBe(0);
  });
});

describe('a session', () => {
  test('gets a new id at each sign-in, and signing out ends that one only', async () => {
    const other = await signedIn('twice@example.com');
    const page = await open(`${site}/account`);
    await arriveAt(page, 'Sign in', 'sign-in');
    const signInAndKeepCookie = async () => {
      await signIn(page, 'twice@example.com');
      await arriveAt(page, 'Your account');
      const cookie = (await page.context().cookies()).find(({ name }) => name === 'postern-session');
      expect(cookie).toMatchObject({ httpOnly: true, sameSite: 'Lax' });
      const headers = { cookie: `postern-session=${cookie?.value}` };
      return async () => (await fetch(`${site}/account`, { headers, redirect: 'manual' })).ok;
    };

    const firstWorks = await signInAndKeepCookie();
    await page.goto(`${site}/sign-in?again=true`);
    const secondWorks = await signInAndKeepCookie();
    expect([await firstWorks(), await secondWorks()]).toEqual([false, true]);

    await press(page, 'Sign out');
    await arriveAt(page, 'Sign in');
    expect(await secondWorks()).toBe(false);
    await other.reload();
    await arriveAt(other, 'Your account');
  });

  test('is not revived by enabling a disabled account', async () => {
    const page = await signedIn('leaver@example.com');
    await fleet.cli('gateway', 'director', 'disable', 'leaver@example.com');
    await fleet.cli('gateway', 'director', 'enable', 'leaver@example.com');

    await page.reload();
    expect(await page.getByRole('heading').innerText()).toBe('Sign in');
  });

  test('returns to a path on this site, and to nowhere else', async () => {
    const page = await signedIn('return@example.com');
    const elsewhere = await neighbour('<h1>Elsewhere</h1>');
    const arrivals = [];
    for (const returnTo of ['/healthz?a=1', elsewhere, elsewhere.replace('http:', '/.')]) {
      await page.goto(`${site}/sign-in?returnTo=${encodeURIComponent(returnTo)}`);
      arrivals.push(page.url());
    }
    expect(arrivals).toEqual([`${site}/healthz?a=1`, `${site}/account`, `${site}/account`]);
  });

  test('cannot be framed, or ended by a form from elsewhere', async () => {
    const page = await signedIn('forged@example.com');
    const csrf = await page.locator('[name=csrf]').inputValue();
    const form = `<form method="post" action="${site}/sign-out"><input name="csrf" value="${csrf}"><button>Win</button></form>`;
    await page.goto(await neighbour(`<iframe src="${site}/account"></iframe>${form}`));
    expect(page.frames()[1]?.url()).toMatch(/^chrome-error:/);

    await press(page, 'Win');
    await arriveAt(page, 'This form was not accepted', 'form-refused');
    // As from a browser that does not say where a request comes from.
    expect((await page.request.post(`${site}/sign-out`, { form: { csrf: 'guess' } })).status()).toBe(403);
    await page.goto(`${site}/account`);
    await arriveAt(page, 'Your account');
  });
});

test('a wrong password reads like an unknown login, and guessing is cut short', async () => {
  await signedIn('guessed@example.com');
  const page = await open(`${site}/sign-in`);
  const answerTo = async (login: string, password: string) => {
    await page.goto(`${site}/sign-in`);
    await signIn(page, login, password);
    return page.getByRole('alert').innerText();
  };

  expect(await answerTo('"><b>nobody', 'wrong')).toBe(await answerTo('guessed@example.com', 'wrong'));
  await arriveAt(page, 'Sign in', 'sign-in-wrong');
  await expect.poll(() => answerTo('guessed@example.com', 'wrong'), { timeout: 60_000 }).toContain('too many');
  expect(await answerTo('guessed@example.com', PASSWORD)).toContain('too many');
});

describe('a member invitation', () => {
  let instance: Instance;
  beforeAll(async () => {
    instance = await fleet.addInstance({}, { name: 'workshop' });
  });

  test('makes an account with a username, and shows the URL to paste', async () => {
    const page = await open(await inviteMember(instance, 'Grace Hopper'));
    await arriveAt(page, 'Join workshop', 'invitation-member');
    const create = async (username: string) => {
      await page.getByLabel('Choose a username').fill(username);
      await page.getByLabel('New password').fill(PASSWORD);
      await press(page, 'Create account and join');
    };

    await create('grace@example.com');
    expect(await page.getByRole('alert').innerText()).toContain('cannot be an email address');
    await create('grace');
    await arriveAt(page, 'You have joined workshop');
    await page.reload();
    expect(await arriveAt(page, 'You have joined workshop', 'joined')).toContain(instance.url);
  });

  test('asks someone who is signed in, who may choose another account', async () => {
    await signedIn('work@example.com', 'Alan at work');
    const page = await signedIn('home@example.com', 'Alan at home');
    await page.goto(await inviteMember(instance, 'Alan Turing'));
    expect(await arriveAt(page, 'Join workshop', 'invitation-asks')).toContain('signed in as Alan at home');

    await press(page, 'Use another account');
    await signIn(page, 'work@example.com');
    await press(page, 'Join with this account');
    expect(await arriveAt(page, 'You have joined workshop')).toContain('work@example.com');
  });
});

test('each version of the use policy must be accepted before going on', async () => {
  const strict = await startFleet({
    config: { usePolicy: { version: '1', text: 'Use it for work.\n\nKeep <secrets> out.' } },
  });
  const page = await open(await inviteAccount(strict, 'ada@example.com', 'Ada Lovelace'));
  await setPassword(page);
  expect(await arriveAt(page, 'Use policy', 'policy')).toContain('Keep <secrets> out.');
  await press(page, 'Decline and sign out');
  await signIn(page, 'ada@example.com');
  await press(page, 'Accept and continue');
  await arriveAt(page, 'Your account');

  const usePolicy = { version: '2', url: `${site}/policy` };
  writeFileSync(join(strict.dir, DATA_FILES.gatewayConfig), JSON.stringify({ usePolicy }));
  await strict.replica().restart();
  await page.reload();
  expect(await arriveAt(page, 'Use policy', 'policy-link')).toContain('Version 2');
});
