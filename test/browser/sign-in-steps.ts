/* What operators, owners and visitors do in the tests of signing in. */
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { z } from 'zod';
import { flawsOf, newPage } from '../harness/browser.ts';
import type { Fleet, Instance } from '../harness/fleet.ts';
import type { Outcome } from '../harness/postern.ts';

export const PASSWORD = 'four unrelated words here';

export function inviteUrlOf({ code, stderr, json }: Outcome): string {
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return z.object({ inviteUrl: z.url() }).parse(json[0]).inviteUrl;
}

export async function inviteAccount(fleet: Fleet, email: string, name: string): Promise<string> {
  return inviteUrlOf(await fleet.cli('gateway', 'director', 'add', email, '--name', name));
}

export async function inviteMember(instance: Instance, name: string): Promise<string> {
  return inviteUrlOf(await instance.cli('people', 'invite', '--name', name, '--role', 'editor'));
}

/** In a browser that has not been here before. */
export async function open(url: string): Promise<Page> {
  const page = await newPage();
  await page.goto(url);
  return page;
}

export function press(page: Page, name: string): Promise<void> {
  return page.getByRole('button', { name, exact: true }).click();
}

/** Waits for the page with this heading, and returns its text. With `picture`, the page must also have no flaws. */
export async function arriveAt(page: Page, heading: string, picture?: string): Promise<string> {
  await page.getByRole('heading', { name: heading, exact: true }).waitFor();
  if (picture) expect(await flawsOf(page, picture)).toEqual([]);
  return page.getByRole('main').innerText();
}

export async function setPassword(page: Page, password = PASSWORD): Promise<void> {
  await page.getByLabel('New password').fill(password);
  await press(page, 'Set password');
}

export async function signIn(page: Page, login: string, password = PASSWORD): Promise<void> {
  await page.getByLabel('Email or username').fill(login);
  await page.getByLabel('Password').fill(password);
  await press(page, 'Sign in');
}
