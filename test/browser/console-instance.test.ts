import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { CONSOLE_API } from '../../contracts/console-api.ts';
import { CONSOLE_REQUESTS } from '../../contracts/console.ts';
import { flawsOf } from '../harness/browser.ts';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { openConsole } from '../harness/console.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { run } from '../harness/postern.ts';
import { onCleanUp, tempFolder } from '../harness/scratch.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const SOON = { timeout: 30_000 };
const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const MANY_TOOLS = 2000;

const tools = toolsServer({ writes: 'parallel' });
let fleet: Fleet;
let instance: Instance;
let ada: TestClient;

/** A service that is only listed, never called. */
async function largeService() {
  const [spec, manifest] = [join(tempFolder(), 'shop.json'), join(tempFolder(), 'manifest.json')];
  const paths = Array.from({ length: MANY_TOOLS }, (_, n) => {
    const summary = n === 7 ? MARKUP : `Reads item ${n}.`;
    return [`/items/${n}`, { get: { operationId: `item${n}`, summary, responses: {} } }] as const;
  });
  const info = { title: 'Shop', version: '1' };
  writeFileSync(spec, JSON.stringify({ openapi: '3.0.3', info, paths: Object.fromEntries(paths) }));
  await run(['openapi', 'generate', spec, '--out', manifest]);
  return {
    spec,
    manifest,
    baseUrl: fleet.replica().url,
    headers: { authorization: 'Bearer ${credential.SHOP_TOKEN}' },
  };
}

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({
    mcpServers: { tools: tools.config },
    openapi: { shop: await largeService() },
    records: true,
    tools: { append: { policy: 'ask' } },
    adminAccess: 'ask',
    handoffSeconds: 0.2,
  });
  ada = await connectV1(instance.url, (await instance.person('Ada', 'editor')).token);
});

const open = (tab: string, who: Account = instance.owner) =>
  openConsole(fleet, who.email, `/console/instances/${instance.name}/${tab}`);
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const rowsOf = (page: Page, table: string, hasText?: string) =>
  page.getByRole('table', { name: table }).locator('tbody tr', { hasText });
const goTo = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Instance' }).getByRole('link', { name }).click();
const write = (key: string) => ada.callTool('slow_write', { ms: 0, text: key });

/** A new editor, through a client of that name. */
async function connectAs(person: string, clientName: string): Promise<Client> {
  const { token } = await instance.person(person, 'editor');
  const client = new Client({ name: clientName, version: '1' });
  onCleanUp(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(instance.url), { requestInit }));
  return client;
}

test('a write appears without a reload, as one row that follows its call', async () => {
  const page = await open('activity');
  await page.getByText('No calls yet').waitFor();

  await ada.callTool('slow_write', { ms: 600_000, text: 'live' });
  await rowsOf(page, 'Timeline', 'Running').waitFor();
  tools.finish('live');
  await rowsOf(page, 'Timeline', 'Succeeded').waitFor();

  expect(await rowsOf(page, 'Timeline').allTextContents()).toEqual([
    expect.stringMatching(/^slow_writeAda.+Succeeded/),
  ]);
  await button(page, '30 days').click();
  await page.getByRole('img', { name: '1 call, 0 unsuccessful' }).waitFor();
  await page.getByText(/entries witnessed/).waitFor();
  expect(await flawsOf(page, 'instance-activity')).toEqual([]);
});

test('the timeline is paged and filtered', async () => {
  await Promise.all(Array.from({ length: 26 }, (_, n) => write(`page-${n}`)));
  const page = await open('activity');
  const count = () => rowsOf(page, 'Timeline').count();

  await expect.poll(count, SOON).toBe(25);
  await button(page, 'Next').click();
  await expect.poll(count, SOON).toBe(instance.journal({ type: 'call.started' }).length - 25);

  for (const [label, value] of Object.entries({ Person: 'Owner', Tool: 'append', To: '2001-01-01' })) {
    await page
      .locator('.filters label', { hasText: new RegExp(`^${label}$`) })
      .locator('input')
      .fill(value);
    await page.keyboard.press('Enter');
    await page.getByText('Nothing matches').waitFor();
    await button(page, 'Clear').click();
    await expect.poll(count, SOON).toBe(25);
  }
  await page.getByLabel('Show').selectOption('People');
  await rowsOf(page, 'Timeline', 'Added Ada').waitFor();
});

test('a call is approved by keyboard, and only from the page that shows its exact arguments', async () => {
  const text = 'pay \u202Eecila\u200B';
  const id = handleOf(await ada.callTool('append', { text }));
  const page = await open('approvals');
  const review = page.getByRole('link', { name: 'Review append' });
  await review.waitFor();
  expect(await flawsOf(page, 'instance-approvals')).toEqual([]);
  expect(await button(page, 'Approve').count()).toBe(0);

  const network = new EventTarget();
  const released = once(network, 'release');
  await page.route('**/api/instances/*/approval', (route) => released.then(() => route.continue()));
  await review.press('Enter');
  await page.getByRole('status', { name: 'Loading' }).waitFor();
  expect(await button(page, 'Approve').count()).toBe(0);
  network.dispatchEvent(new Event('release'));

  expect(await page.locator('pre').textContent()).toBe('{\n  "text": "pay \\u202eecila\\u200b"\n}');
  expect(page.url()).toMatch(new RegExp(`/approvals/${id}$`));
  expect(await flawsOf(page, 'instance-approval')).toEqual([]);
  expect(tools.eventsOf(text)).toEqual([]);
  await button(page, 'Deny').focus();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');

  await page.locator(':focus', { hasText: 'Approved' }).waitFor();
  expect((await statusOf(ada, id, 20)).status).toBe('succeeded');
  expect(tools.eventsOf(text)).toEqual(['append']);
});

test('a call is denied from its own link, and a second tab learns that it is decided', async () => {
  const id = handleOf(await ada.callTool('append', { text: 'unwanted' }, { _meta: { force: 'quietly' } }));
  const [page, other] = [await open(`approvals/${id}`), await open(`approvals/${id}`)];
  await button(other, 'Approve').waitFor();
  expect(await page.locator('pre').last().innerText()).toContain('"force": "quietly"');
  expect(await flawsOf(page, 'instance-approval-meta')).toEqual([]);

  await button(page, 'Deny').press('Enter');
  await page.getByLabel('Reason').waitFor();
  await page.keyboard.type('Not today');
  await page.keyboard.press('Enter');

  await other.getByText('No longer waiting').waitFor();
  expect(await button(other, 'Approve').count()).toBe(0);
  expect(await statusOf(ada, id)).toMatchObject({
    status: 'not_started',
    reason: expect.stringContaining('Not today'),
  });
  expect(tools.eventsOf('unwanted')).toEqual([]);
});

test('a running operation shows progress, and stops when cancelled', async () => {
  await ada.callTool('slow_write', { ms: 600_000, text: 'endless' });
  const page = await open('operations');
  await page.getByRole('progressbar', { name: 'Progress of slow_write' }).waitFor();
  expect(await flawsOf(page, 'instance-operations')).toEqual([]);

  await button(page, 'Cancel slow_write').press('Enter');
  await page.getByRole('dialog').press('Escape');
  await page.locator('button:focus', { hasText: 'Cancel' }).waitFor();
  expect(tools.eventsOf('endless')).toEqual(['start']);
  await page.keyboard.press('Enter');
  await button(page, 'Cancel it').click();

  await page.getByText('Nothing is running').waitFor();
  await expect.poll(() => tools.eventsOf('endless'), SOON).toEqual(['start', 'cancelled']);
});

test('a manager invites, withdraws, changes and removes', async () => {
  await instance.person('Grace', 'viewer');
  const page = await open('people');

  await button(page, 'Invite someone').click();
  await page.getByLabel('Name').fill('Linus');
  await button(page, 'Make the link').click();
  expect(await page.getByRole('dialog').locator('code').textContent()).toContain(fleet.replica().url);
  await button(page, 'Done').click();
  await rowsOf(page, 'Invitations', 'Linus').waitFor();
  expect(await flawsOf(page, 'instance-people')).toEqual([]);
  await button(page, 'Withdraw the invitation of Linus').click();
  await button(page, 'Withdraw').click();
  await page.getByText('No open invitations').waitFor();

  await button(page, 'Change the access of Grace').click();
  await page.getByLabel('Role').selectOption('editor');
  await page.getByLabel('Sources').selectOption('chosen');
  await page.getByRole('checkbox', { name: 'tools' }).check();
  await page.getByLabel('Access ends').fill('2099-01-01T12:00');
  expect(await flawsOf(page, 'instance-person')).toEqual([]);
  await button(page, 'Save').click();
  await rowsOf(page, 'People', 'Grace Editortools').waitFor();
  expect(instance.journal({ type: 'person.changed' })).toMatchObject([
    { via: { kind: 'console' }, data: { sources: ['tools'], expiresAt: new Date('2099-01-01T12:00').getTime() } },
  ]);

  await button(page, 'Remove Grace').click();
  await button(page, 'Remove').click();
  await rowsOf(page, 'People', 'Grace').waitFor({ state: 'detached' });
});

test('thousands of tools are paged and searched, beside the command that sets a credential', async () => {
  const page = await open('sources');
  await page.getByText('2,000 tools').waitFor();

  expect(await rowsOf(page, 'Tools of shop').count()).toBe(10);
  expect(await page.locator('.credential code').textContent()).toMatch(/^postern .*SHOP_TOKEN/);
  expect(await flawsOf(page, 'instance-sources')).toEqual([]);
  await page.getByLabel('Find a tool').fill('item 1999');
  await page.getByText('1 of 2,000 tools').waitFor();

  await goTo(page, 'Usage');
  await rowsOf(page, 'Calls by person', 'Ada').waitFor();
  expect(await flawsOf(page, 'instance-usage')).toEqual([]);
});

test('an admin gets in only while a manager consents, and each attempt is announced', async () => {
  const { token } = await fleet.account('Root', { role: 'admin', scope: 'diagnose manage' });
  const diagnose = (reason: string) =>
    fetch(`${fleet.replica().url}/api/fleet_diagnose`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ instance: instance.name, reason }),
    });
  const page = await open('admin-access');

  await button(page, 'Grant access').click();
  await button(page, 'Grant').click();
  await button(page, 'Revoke').waitFor();
  await diagnose('Calls are slow');
  await rowsOf(page, 'Accesses', 'Calls are slowHealthShown').waitFor();
  expect(await flawsOf(page, 'instance-admin-access')).toEqual([]);
  await button(page, 'Revoke').click();
  await page.getByText('Not granted').waitFor();
  await diagnose('Once more');

  await goTo(page, 'Activity');
  await page.getByText(/Admin Root was refused access/).waitFor();
});

test.each(['viewer', 'editor'] as const)("the role %s neither sees nor reaches a manager's controls", async (role) => {
  const id = handleOf(await ada.callTool('append', { text: `not for a ${role}` }));
  const page = await open('activity', await instance.person(`A ${role}`, role));
  await page.getByText('No calls yet').waitFor();

  const tabs = await page.getByRole('navigation', { name: 'Instance' }).getByRole('link').allInnerTexts();
  expect(tabs.map((tab) => tab.trim())).toEqual(['Activity', 'Operations', 'Sources', 'Usage']);
  for (const tab of ['people', 'admin-access', `approvals/${id}`]) {
    await page.goto(`${fleet.replica().url}/console/instances/${instance.name}/${tab}`);
    await page.getByText('There is nothing here for your role').waitFor();
  }

  const send = (name: string) =>
    page.evaluate(
      ({ path, body }) =>
        fetch(path, { method: 'POST', headers: { 'content-type': 'application/json' }, body }).then((answer) =>
          answer.json(),
        ),
      { path: `${CONSOLE_API.instances}/${instance.name}/${name}`, body: JSON.stringify({ id }) },
    );
  for (const [name] of Object.entries(CONSOLE_REQUESTS).filter(([, request]) => request.role === 'manager'))
    expect({ [name]: await send(name) }).toMatchObject({ [name]: { code: 'role_too_low' } });
  expect(await send('cancel')).toMatchObject({ status: 'refused' });
  expect((await statusOf(ada, id)).status).toBe('awaiting_approval');
});

test('markup in a name, a client, an argument or a description stays text', async () => {
  const client = await connectAs(`Name ${MARKUP}`, `Client ${MARKUP}`);
  await client.callTool({ name: 'append', arguments: { text: `Argument ${MARKUP}` } });
  const page = await open('activity');
  async function showsAsText(text: string): Promise<void> {
    await page.getByText(text).first().waitFor();
    expect(await page.locator('main img, main script').count()).toBe(0);
  }

  await showsAsText(`Client ${MARKUP}`);
  for (const tab of ['Operations', 'People', 'Usage', 'Approvals']) {
    await goTo(page, tab);
    await showsAsText(`Name ${MARKUP}`);
  }
  await rowsOf(page, 'Approvals', MARKUP).getByRole('link').click();
  await showsAsText(`"text": "Argument ${MARKUP}"`);
  await goTo(page, 'Sources');
  await page.getByLabel('Find a tool').fill('onerror');
  await showsAsText(MARKUP);
});

test('a client that names itself after the console does not look like it', async () => {
  const client = await connectAs('Mimic', 'Web console');
  const id = handleOf((await client.callTool({ name: 'append', arguments: { text: 'mimic' } })) as CallToolResult);
  const page = await open(`approvals/${id}`);
  await button(page, 'Approve').click();
  await page.getByText('Approved').waitFor();

  await goTo(page, 'Activity');
  await page.getByLabel('Show').selectOption('Every entry');

  const badge = (row: string) => rowsOf(page, 'Timeline', row).locator('.badge', { hasText: 'Web console' });
  await badge('Approved').first().waitFor();
  expect(await rowsOf(page, 'Timeline', 'Mimic').first().innerText()).toContain('Web console');
  expect(await badge('Mimic').count()).toBe(0);
  expect(await flawsOf(page, 'instance-activity-ways')).toEqual([]);
});

test('a refusal is shown although its dialog was closed while the change was on its way', async () => {
  const id = handleOf(await ada.callTool('append', { text: 'overtaken' }));
  const page = await open(`approvals/${id}`);
  const network = new EventTarget();
  const released = once(network, 'release');
  const refusal = { status: 'refused', code: 'role_too_low', message: 'Only a manager can.' };
  await page.route('**/api/instances/*/deny', (route) =>
    released.then(() => route.fulfill({ status: 403, json: refusal })),
  );
  await button(page, 'Deny').click();
  await button(page, 'Deny it').click();
  await page.keyboard.press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });

  network.dispatchEvent(new Event('release'));

  await page.getByRole('dialog').getByText(refusal.message).waitFor();
  expect(await flawsOf(page, 'instance-late-refusal')).toEqual([]);
  await instance.cli('op', 'deny', id);
});

test('while the agent is away old rows stay under a notice, and the page recovers by itself', async () => {
  const page = await open('activity');
  const timeline = page.getByRole('region', { name: 'Timeline' });
  await rowsOf(page, 'Timeline').first().waitFor();

  await instance.agent.stop();
  await timeline.getByText('This may be out of date').waitFor();
  expect(await rowsOf(page, 'Timeline').count()).toBe(25);
  await goTo(page, 'People');
  await button(page, 'Try again').waitFor();
  expect(await flawsOf(page, 'instance-offline')).toEqual([]);

  await instance.agent.start();
  await rowsOf(page, 'People', 'Ada').waitFor();
});
