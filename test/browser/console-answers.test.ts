/* What the page makes of answers that a sound agent and a sound network would not give. */
import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { CONSOLE_API } from '../../contracts/console-api.ts';
import { openConsole } from '../harness/console.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { arriveAt, press } from './sign-in-steps.ts';

let fleet: Fleet;
let instance: Instance;

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({});
});

const open = (path: string) => openConsole(fleet, instance.owner.email, path);
const follow = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).click();
const answer = (page: Page, request: string, json: object, status = 200) =>
  page.route(`**${CONSOLE_API.instances}/*/${request}`, (route) => route.fulfill({ status, json }));

test("an agent's refusal cannot send the browser elsewhere", async () => {
  const page = await open(`/console/instances/${instance.name}/usage`);
  const signInUrl = `${fleet.replica().url}/healthz`;
  await answer(page, 'people', { status: 'refused', code: 'signed_out', message: 'Come this way.', signInUrl }, 422);

  await follow(page, 'People');

  await page.getByText('Come this way.').waitFor();
  expect(page.url()).toMatch(/people$/);
});

test('a malformed answer spoils only what is drawn from it, and only while it lasts', async () => {
  const page = await open(`/console/instances/${instance.name}/usage`);
  const notice = page.getByText('This could not be shown');
  await answer(page, 'approvals', { approvals: [{ startedAt: 'never' }] });
  await follow(page, 'Approvals');
  await notice.waitFor();
  await page.unrouteAll();
  await page.getByText('Nothing waits for approval').waitFor();

  await answer(page, 'overview', {});
  await notice.waitFor();
  await follow(page, 'Account');

  expect(await arriveAt(page, 'Account')).toContain(instance.owner.email);
});

test('a change whose answer is lost is shown as neither done nor refused', async () => {
  const page = await open('/console/account');
  await page.route(`**${CONSOLE_API.signOut}`, (route) => route.abort());

  await press(page, 'Sign out');

  expect(await page.getByRole('alert').innerText()).toContain('The change may have been made');
});
