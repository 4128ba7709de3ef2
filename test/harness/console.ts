import type { Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { grantConsole, ticketLink } from '../../gateway/console/tickets.ts';
import { newPage } from './browser.ts';
import type { Fleet } from './fleet.ts';

const SESSION_MS = 3_600_000;

/** A tab that lasts for one test, and fails it on any uncaught error or breach of the content security policy. */
export async function watchedPage(): Promise<Page> {
  const page = await newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    if (/Content.Security.Policy|Trusted ?(Type|HTML|Script)/i.test(message.text())) faults.push(message.text());
  });
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** A watched tab at `path`, signed in to the console by a ticket as the account with this email. */
export async function openConsole(fleet: Fleet, email: string, path = '/'): Promise<Page> {
  const director = await fleet.store.directors.named(email);
  if (!director) throw new Error(`There is no account ${email}.`);
  const { url } = fleet.replica();
  const expiresAt = Date.now() + SESSION_MS;
  const grantId = await grantConsole(fleet.store, director, expiresAt);
  const page = await watchedPage();
  await page.goto(await ticketLink(fleet.store, url, { grantId, expiresAt }, SESSION_MS));
  if (path !== '/') await page.goto(url + path);
  return page;
}
