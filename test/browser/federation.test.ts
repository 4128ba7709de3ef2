import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { startFleet, type Fleet } from '../harness/fleet.ts';
import { createIssuer, signInAtIssuer, type TestIssuer } from '../harness/issuer.ts';
import { arriveAt, inviteAccount, inviteMember, open, press } from './sign-in-steps.ts';

const STAFF = { email_verified: true, groups: ['everyone', 'staff'] };

let fleet: Fleet;
let site: string;
let campus: TestIssuer;
let partner: TestIssuer;

beforeAll(async () => {
  [campus, partner] = [await createIssuer('Campus'), await createIssuer('Partner')];
  const issuers = [
    { ...campus.config, requiredClaims: { email_verified: true, groups: 'staff' }, maxAge: '1h' },
    partner.config,
    (await createIssuer('Offline')).config,
  ];
  fleet = await startFleet({ config: { issuers, passwords: false } });
  site = fleet.replica().url;
  await Promise.all([campus.start(site), partner.start(site)]);

  campus.people.set('ada', STAFF);
  const page = await through('Campus', 'ada', await inviteAccount(fleet, 'ada@example.com', 'Ada Lovelace'));
  await arriveAt(page, 'Your account');
});

async function through(issuer: string, subject: string, from = `${site}/account`): Promise<Page> {
  const page = await open(from);
  await press(page, `Continue with ${issuer}`);
  await signInAtIssuer(page, subject);
  return page;
}

test("an identity that an invitation linked signs in, for no longer than the issuer's maximum age", async () => {
  const page = await through('Campus', 'ada');

  expect(await arriveAt(page, 'Your account')).toContain('ada@example.com');
  const cookie = (await page.context().cookies(site)).find(({ name }) => name === 'postern-session');
  expect(Number(cookie?.expires) - Date.now() / 1000).toBeLessThanOrEqual(3601);
});

test('with passwords off, none is asked for or taken', async () => {
  const page = await open(`${site}/sign-in`);
  await arriveAt(page, 'Sign in', 'sign-in-federated');
  expect(await page.getByLabel('Password').count()).toBe(0);

  const form = { csrf: await page.locator('[name=csrf]').inputValue(), login: 'ada@example.com', password: 'any' };
  expect(await (await page.request.post(`${site}/sign-in`, { form })).text()).toContain('Passwords are not used here');
});

test('an unknown subject with a known email address is refused', async () => {
  campus.people.set('namesake', { ...STAFF, email: 'ada@example.com' });
  const page = await through('Campus', 'namesake');

  expect(await arriveAt(page, 'You have no account here', 'federation-unknown')).toContain('namesake');
  await page.goto(`${site}/account`);
  await arriveAt(page, 'Sign in');
});

test('a known subject from another issuer is refused', async () => {
  expect(await arriveAt(await through('Partner', 'ada'), 'You have no account here')).toContain('Partner');
});

test('someone without a required claim is refused, and their invitation is kept', async () => {
  const link = await inviteAccount(fleet, 'student@example.com', 'A Student');
  campus.people.set('student', { email_verified: true });
  const page = await through('Campus', 'student', link);

  expect(await arriveAt(page, 'You cannot sign in with this account', 'federation-claim')).toContain(
    'requires: groups.',
  );
  await page.getByRole('link', { name: 'Go back' }).click();
  await arriveAt(page, 'Set up your account');
});

test("an issuer's answer works only in the browser that asked, and once", async () => {
  const page = await open(`${site}/account`);
  const answered = page.waitForRequest(/\/sign-in\/callback\/localhost\?/);
  await press(page, 'Continue with Campus');
  await signInAtIssuer(page, 'ada');
  await arriveAt(page, 'Your account');
  const answer = (await answered).url();

  const other = await open(`${site}/account`);
  await press(other, 'Continue with Campus');
  await other.getByLabel('Subject').waitFor();
  for (const browser of [other, page]) {
    expect((await browser.goto(answer))?.status()).toBe(400);
    await arriveAt(browser, 'This sign-in has expired', 'federation-stray');
  }
});

test('cancelling at the issuer says so', async () => {
  expect(await arriveAt(await through('Campus', ''), 'Campus did not sign you in')).toContain('cancelled');
});

test('an issuer that is down gets a clear page, and the others still work', async () => {
  const page = await open(`${site}/account`);
  await press(page, 'Continue with Offline');
  await arriveAt(page, 'Signing in with Offline is not working', 'federation-down');

  await page.getByRole('link', { name: 'Go back' }).click();
  await press(page, 'Continue with Campus');
  await signInAtIssuer(page, 'ada');
  expect(await arriveAt(page, 'Your account')).toContain('ada@example.com');
});

test('a member invitation makes an account for a new identity, and asks a known one', async () => {
  const instance = await fleet.addInstance({}, { name: 'workshop' });
  const newcomer = await through('Partner', 'grace', await inviteMember(instance, 'Grace Hopper'));
  await newcomer.getByLabel('Choose a username').fill('grace');
  await arriveAt(newcomer, 'Join workshop', 'invitation-username');
  await press(newcomer, 'Create account and join');
  expect(await arriveAt(newcomer, 'You have joined workshop')).toContain(instance.url);
  expect(await arriveAt(await through('Partner', 'grace'), 'Your account')).toContain('grace');

  const known = await through('Campus', 'ada', await inviteMember(instance, 'Ada'));
  await press(known, 'Join with this account');
  expect(await arriveAt(known, 'You have joined workshop')).toContain('ada@example.com');
});
