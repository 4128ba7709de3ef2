import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { CONSOLE_API } from '../../contracts/console-api.ts';
import { flawsOf } from '../harness/browser.ts';
import { openConsole } from '../harness/console.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';
import { arriveAt, open, press } from './sign-in-steps.ts';

const SCRIPT = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>';

let fleet: Fleet;
let owner: Account;
let admin: Account;
let lab: Instance;

beforeAll(async () => {
  fleet = await startFleet();
  owner = await fleet.account('Olive', { role: 'owner' });
  admin = await fleet.account('Alan', { role: 'admin' });
  lab = await fleet.addInstance(
    { mcpServers: { tools: toolsServer().config } },
    { name: 'lab', owner: await fleet.account('Lise') },
  );
  await fleet.addInstance({}, { name: 'vault', owner, start: false });
});

const rowOf = (page: Page, text: string) => page.getByRole('row').filter({ hasText: text });

test("a diagnosis takes a reason, shows a report, and lands in the instance's journal and the audit trail", async () => {
  const page = await openConsole(fleet, admin.email, '/console/admin');
  expect(await rowOf(page, 'lab').innerText()).toContain('Online');
  expect(await rowOf(page, 'vault').getByRole('button').count()).toBe(0);
  await arriveAt(page, 'Fleet', 'console-fleet');

  await page.getByRole('button', { name: 'Diagnose lab' }).press('Enter');
  await page.keyboard.type('Calls time out');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Sources' }).waitFor();

  expect(await page.getByRole('dialog').innerText()).toMatch(/Disk free\s+\d.*tools\s+(ready|starting)/s);
  expect(await flawsOf(page, 'console-diagnosis')).toEqual([]);
  expect(JSON.stringify(lab.journal({ type: 'admin.access' }))).toContain('Calls time out');
  await page.keyboard.press('Escape');
  await expect.poll(() => page.evaluate('document.activeElement.ariaLabel')).toBe('Diagnose lab');

  await page.getByRole('link', { name: 'Audit trail' }).click();
  await rowOf(page, 'fleet.listed').first().waitFor();
  await arriveAt(page, 'Audit trail', 'console-audit');
  await page.getByLabel('Done to').fill('lab');
  await press(page, 'Filter');
  await rowOf(page, 'fleet.listed').first().waitFor({ state: 'detached' });
  expect(await rowOf(page, 'Calls time out').innerText()).toContain(admin.email);
});

test('an admin adds, promotes, entitles, signs out and disables a Director, but has no control over an owner', async () => {
  const page = await openConsole(fleet, admin.email, '/console/admin/directors');
  const stored = () => fleet.store.directors.byEmail('emmy@example.com');
  await press(page, 'Add a Director');
  await page.getByLabel('Name', { exact: true }).fill('Emmy');
  await page.getByLabel('Email').fill('emmy@example.com');
  expect(await page.getByRole('option').allInnerTexts()).toEqual(['director', 'admin']);
  expect(await flawsOf(page, 'console-add-director')).toEqual([]);
  await press(page, 'Add');
  const invited = await open(await page.getByRole('dialog').locator('code').innerText());
  await invited.getByLabel('New password').waitFor();
  await press(page, 'Done');
  expect(await rowOf(page, 'Olive').getByRole('button').count()).toBe(0);

  await press(page, 'Role of Emmy');
  await page.getByLabel('Platform role').selectOption('admin');
  await press(page, 'Save');
  await expect.poll(stored).toMatchObject({ role: 'admin' });

  const before = await stored();
  await press(page, 'Sign out Emmy');
  await press(page, 'Sign out');
  await press(page, 'Done');
  expect((await stored())?.generation).not.toBe(before?.generation);

  await press(page, 'Disable Emmy');
  await press(page, 'Disable');
  await rowOf(page, 'Emmy').getByText('Disabled').waitFor();
  await arriveAt(page, 'Directors', 'console-directors');

  await page.getByRole('link', { name: 'Entitlements' }).click();
  await press(page, 'Edit the entitlement of Emmy');
  await page.getByLabel('Expires').fill('2099-01-31');
  await page.getByLabel('How many they may own').fill('3');
  await press(page, 'Save');
  await rowOf(page, 'Emmy').getByText('3', { exact: true }).waitFor();
  await arriveAt(page, 'Entitlements', 'console-entitlements');
  expect(await stored()).toMatchObject({
    disabled: true,
    entitlement: { expiresAt: Date.parse('2099-01-31'), maxInstances: 3, callsPerSecond: null },
  });
});

test('what is chosen in a dialog survives the polling behind it', async () => {
  const page = await openConsole(fleet, owner.email, '/console/admin/directors');
  await press(page, 'Role of Lise');
  await page.getByLabel('Platform role').selectOption('admin');

  for (let poll = 0; poll < 2; poll++) await page.waitForResponse(`**${CONSOLE_API.home}`);

  expect(await page.getByLabel('Platform role').inputValue()).toBe('admin');
});

test('a plain Director neither sees nor reaches Admin', async () => {
  const page = await openConsole(fleet, lab.owner.email, '/console/admin/directors');

  await arriveAt(page, 'Not found', 'console-not-found');
  expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['Instances', 'Account']);
  for (const action of ['fleet_list', 'fleet_diagnose', 'platform_directors', 'platform_set_role', 'platform_audit']) {
    const answer = await page.evaluate(
      `fetch('${CONSOLE_API.actions}/${action}', { method: 'POST' }).then((r) => r.json())`,
    );
    expect(answer).toMatchObject({ code: 'platform_role_too_low' });
  }
});

test('script in a name stays text', async () => {
  const page = await openConsole(fleet, (await fleet.account(SCRIPT, { role: 'admin' })).email, '/console/account');
  expect(await arriveAt(page, 'Account')).toContain(SCRIPT);

  await page.getByRole('link', { name: 'Admin' }).click();
  await page.getByRole('link', { name: 'Directors' }).click();
  await press(page, `Disable ${SCRIPT}`);

  await arriveAt(page, `Disable ${SCRIPT}?`);
  expect(await page.locator('body img, body script').count()).toBe(0);
  expect(await page.evaluate('window.ran')).toBeUndefined();
});

test('a long list is paged', async () => {
  for (let number = 1; number <= 25; number++) await fleet.account(`Student ${number}`);
  const page = await openConsole(fleet, owner.email, '/console/admin/directors');
  await rowOf(page, owner.email).waitFor();
  expect(await rowOf(page, 'Student 25').count()).toBe(0);

  await press(page, 'Next');
  await rowOf(page, 'Student 25').waitFor();
  expect(await page.getByRole('button', { name: 'Next' }).isDisabled()).toBe(true);
  await press(page, 'Previous');
  await rowOf(page, owner.email).waitFor();
});
