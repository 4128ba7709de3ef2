import { beforeAll, expect, test } from 'vitest';
import { connectV2In2026 } from '../harness/clients.ts';
import { openConsole, watchedPage } from '../harness/console.ts';
import { type Account, type Fleet, startFleet } from '../harness/fleet.ts';
import { PASSWORD, setPassword, tokensByFlow } from '../harness/oauth.ts';
import { run, serve, tempFolder } from '../harness/postern.ts';
import { arriveAt, press, signIn } from './sign-in-steps.ts';

let fleet: Fleet;
let url: string;

beforeAll(async () => {
  fleet = await startFleet();
  url = fleet.replica().url;
});

/** An account with a password, and the tab in which it was set, which is signed in. */
async function withPassword(name: string) {
  const [account, page] = await Promise.all([fleet.account(name), watchedPage()]);
  await setPassword(fleet, page, account);
  // Setting a password voided the account's first token.
  return { account: await fleet.token(account), page };
}

async function statusWith(token: Account['token'], endpoint: string): Promise<number> {
  return (await fetch(endpoint, { method: 'POST', headers: { authorization: `Bearer ${token}` } })).status;
}

test('a deep link survives signing in, and signing out ends the session', async () => {
  const { account } = await withPassword('Ada');
  const page = await watchedPage();

  await page.goto(`${url}/console/account`);
  await signIn(page, account.email, PASSWORD);
  expect(await arriveAt(page, 'Account')).toContain(account.email);
  expect(page.url()).toBe(`${url}/console/account`);

  const cookies = await page.context().cookies();
  await press(page, 'Sign out');
  await page.getByLabel('Email or username').waitFor();

  await page.context().addCookies(cookies);
  await page.goto(url);
  await page.getByLabel('Email or username').waitFor();
});

test('revoking a console from elsewhere also signs its browser out of the broker', async () => {
  const { account, page } = await withPassword('Hedy');
  await page.goto(`${url}/console/account`);
  await page.getByText('This browser').waitFor();
  await page.goto(`${url}/account`);
  await arriveAt(page, 'Your account');

  const elsewhere = await openConsole(fleet, account.email, '/console/account');
  await press(elsewhere, 'Revoke Web console');
  await press(elsewhere, 'Revoke');
  await elsewhere.getByRole('dialog').waitFor({ state: 'detached' });

  await page.reload();
  expect(new URL(page.url()).pathname).toBe('/sign-in');
});

test('tabs that enter together share one session', async () => {
  const { account, page } = await withPassword('Frances');

  await Promise.all(Array.from({ length: 8 }, () => page.request.get(`${url}/sign-in/console`)));

  const elsewhere = await openConsole(fleet, account.email, '/console/account');
  await elsewhere.getByText('This browser').waitFor();
  expect(await elsewhere.getByRole('button', { name: 'Revoke Web console' }).count()).toBe(1);
});

test('the link that postern dev prints signs the owner in, once', async () => {
  const { ready } = await serve<{ url: string; consoleUrl: string }>(['dev', '--port', '0', '--dir', tempFolder()]);
  const [first, second] = await Promise.all([watchedPage(), watchedPage()]);

  await first.goto(ready.consoleUrl);
  expect(await arriveAt(first, 'dev')).toContain(ready.url);

  expect((await second.goto(ready.consoleUrl))?.status()).toBe(410);
  await arriveAt(second, 'This link no longer works');
});

test('home goes from a name to a command to a live instance, without a reload', async () => {
  const page = await openConsole(fleet, (await fleet.account('Grace')).email);
  await arriveAt(page, 'Add your first instance', 'console-home-empty');

  await page.getByLabel('Instance name').fill('Not a name');
  await page.keyboard.press('Enter');
  expect(await page.getByRole('alert').innerText()).toContain('name');
  await page.getByLabel('Instance name').fill('lab');
  await page.keyboard.press('Enter');
  await arriveAt(page, 'lab', 'console-home-joining');

  const copied = async (button: string) => {
    await press(page, button);
    await page.getByRole('button', { name: 'Copied' }).first().waitFor();
    return page.evaluate<string>('navigator.clipboard.readText()');
  };
  const commands = (await copied('Copy the command')).split(' && ');
  const dir = tempFolder();
  const [join = [], start = []] = commands.map((command) => [...command.split(' ').slice(1), '--dir', dir]);
  expect(await run(join)).toMatchObject({ code: 0 });
  const agent = await serve(start);
  await page.getByText('Online', { exact: true }).waitFor();

  expect(await copied('Copy the URL of lab')).toBe(`${url}/mcp/lab`);
  await press(page, 'Cursor');
  const install = new URL(String(await page.getByRole('link', { name: 'Add to Cursor' }).getAttribute('href')));
  expect(JSON.parse(atob(String(install.searchParams.get('config'))))).toEqual({ url: `${url}/mcp/lab` });
  await arriveAt(page, 'lab', 'console-home');

  await agent.kill('SIGTERM');
  await page.getByText('Offline, last seen').waitFor();
});

test('a page that loses the gateway keeps what it knew, says so, and recovers', async () => {
  const page = await openConsole(fleet, (await fleet.account('Edith')).email);
  await arriveAt(page, 'Add your first instance');

  await page.context().setOffline(true);
  await page.getByText('This may be out of date').waitFor();
  await page.getByRole('link', { name: 'Account' }).click();
  await page.getByRole('button', { name: 'Try again' }).first().waitFor();
  expect(await arriveAt(page, 'Account', 'console-offline')).toContain('Edith');

  await page.context().setOffline(false);
  await page.getByText('This browser').waitFor();
  await page.getByText('This may be out of date').waitFor({ state: 'detached' });
});

test('revoking a client or a token ends its access', async () => {
  const { account, page } = await withPassword('Joan');
  const instance = await fleet.addInstance({}, { owner: account });
  const { client, tokens } = await tokensByFlow(page, instance.url);
  expect(JSON.stringify(await (await connectV2In2026(instance.url, tokens.access_token)).callTool('whoami'))).toContain(
    'Joan',
  );

  await page.goto(`${url}/console/account`);
  const revokeIn = (table: string) =>
    page.getByRole('table', { name: table }).getByRole('button', { name: /^Revoke ./ });
  await revokeIn('Tokens').waitFor();
  await arriveAt(page, 'Account', 'console-account');
  await revokeIn('Connected clients').click();
  await press(page, 'Revoke');

  await revokeIn('Connected clients').waitFor({ state: 'detached' });
  await expect.poll(() => statusWith(tokens.access_token, instance.url), { timeout: 10_000 }).toBe(401);
  expect(await client.refresh(tokens)).toMatchObject({ error: 'invalid_grant' });
  expect(await statusWith(account.token, instance.url)).not.toBe(401);

  await revokeIn('Tokens').click();
  await press(page, 'Revoke');
  await page.getByText('No tokens').waitFor();
  await expect.poll(() => statusWith(account.token, instance.url), { timeout: 10_000 }).toBe(401);
});

test('changing the password takes the current one, and then only the new one signs in', async () => {
  const { account, page } = await withPassword('Mary');
  const next = 'seven herons wade upstream';
  await page.goto(`${url}/console/account`);
  const change = async (current: string) => {
    await page.getByLabel('Current password').fill(current);
    await page.getByLabel('New password').fill(next);
    await press(page, 'Change password');
  };

  await change('not the password');
  expect(await page.getByRole('alert').innerText()).toContain('password');
  await change(PASSWORD);

  await signIn(page, account.email, PASSWORD);
  await page.getByRole('alert').waitFor();
  await signIn(page, account.email, next);
  await page.getByRole('banner').getByText('Mary').waitFor();
});
