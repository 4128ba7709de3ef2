import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { JOIN_LINK_PATH, JoinOffer } from '../../contracts/api.ts';
import { apiAccess, postToApi } from '../../ops/login/api-access.ts';
import { changeLogin, findLogin } from '../../ops/login/saved-login.ts';
import { flawsOf, newPage } from '../harness/browser.ts';
import { BUILT_BINARY, freePort, run, serve, tempFolder } from '../harness/postern.ts';
import { outputOf, startProcess } from '../harness/process.ts';

const gatewayDir = tempFolder();
let origin: string;
let page: Page;

const init = () =>
  run(['gateway', 'init', '--public-url', origin, '--owner', 'ada@example.com', '--dir', gatewayDir, '--json']);

beforeAll(async () => {
  const port = await freePort();
  origin = `http://127.0.0.1:${port}`;
  const [{ inviteUrl }] = (await init()).json as [{ inviteUrl: string }];
  await serve(['gateway', 'start', '--port', String(port), '--dir', gatewayDir]);
  page = await newPage();
  await page.goto(inviteUrl);
  await page.getByLabel('New password').fill('a postern opens from the inside');
  await page.getByRole('button', { name: 'Set password' }).click();
  await page.waitForURL((url) => url.href !== inviteUrl);
});

/** Runs a command, and answers its request in the browser. */
async function answered(answer: 'Allow' | 'Deny', ...args: string[]) {
  const command = startProcess(process.execPath, [BUILT_BINARY, ...args]);
  const code = await command.printed('stderr', /(?<=the code )[A-Z-]+(?=\.)/);
  await page.goto(await command.printed('stderr', /http\S+/));
  await page.getByText(code).waitFor();
  await page.getByRole('button', { name: answer }).click();
  return { code: (await command.finished).code, stdout: command.stdout(), stderr: command.stderr() };
}

async function activeGrants(): Promise<number> {
  const { json } = await run(['gateway', 'token', 'list', '--dir', gatewayDir, '--json']);
  return (json as { state: string }[]).filter(({ state }) => state === 'active').length;
}

test('init makes no invitation for an owner who can sign in', async () => {
  expect((await init()).json).toMatchObject([{ inviteUrl: null }]);
});

test('an owner enrols a machine by signing in, and leaves no credential on it', async () => {
  const [dir, second] = [tempFolder(), tempFolder()];

  const joined = await answered('Allow', 'agent', 'join', origin, '--name', 'lab', '--dir', dir, '--json');
  expect(JSON.parse(joined.stdout)).toEqual({ instance: 'lab', gateway: origin });
  expect((await serve(['agent', 'start', '--join', origin, '--dir', dir])).ready.url).toBe(`${origin}/mcp/lab`);
  expect(readdirSync(dir)).not.toContain('login.json');

  const again = ['agent', 'join', origin, '--name', 'lab', '--dir', second];
  expect((await answered('Allow', ...again)).stderr).toContain('You already own');
  expect(await answered('Allow', ...again, '--rejoin')).toMatchObject({ code: 0 });
  expect(await activeGrants()).toBe(0);
});

test('a denied login saves nothing', async () => {
  const dir = tempFolder();

  expect((await answered('Deny', 'login', origin, '--dir', dir)).stderr).toContain('declined in the browser');
  expect(await page.innerText('h1')).toBe('Denied');
  expect(await flawsOf(page, 'device-denied')).toEqual([]);
  await expect(apiAccess({ dir })).rejects.toThrow('not signed in');
});

test('a login is private, is refreshed once by commands that run together, and ends at logout', async () => {
  const dir = tempFolder();
  await answered('Allow', 'login', origin, '--dir', dir);
  expect(statSync(join(dir, 'login.json')).mode & 0o777).toBe(0o600);
  await expect(apiAccess({ dir, gateway: 'https://other.example.com' })).rejects.toThrow('not signed in');

  const lapsed = await changeLogin(
    dir,
    async (login) => login && { ...login, tokens: { ...login.tokens, expiresAt: 0 } },
  );
  const module = new URL('../../dist/ops/login/api-access.js', import.meta.url).href;
  const script = `process.stdout.write((await (await import('${module}')).apiAccess({ dir: '${dir}' })).token)`;
  const tokens = await Promise.all(
    [1, 2, 3].map(() => outputOf(process.execPath, ['--input-type=module', '-e', script])),
  );
  expect([...new Set(tokens)]).toEqual([findLogin(dir)?.tokens.accessToken]);
  expect(tokens).not.toContain(lapsed?.tokens.accessToken);

  const access = await apiAccess({ dir });
  const ask = () => postToApi(access, JOIN_LINK_PATH, { name: 'main', rejoin: true }, JoinOffer);
  expect((await ask()).joinUrl).toContain('/join/');

  expect(await run(['logout', '--dir', dir])).toMatchObject({ code: 0 });
  expect(existsSync(join(dir, 'login.json'))).toBe(false);
  await expect.poll(() => ask().catch(String), { timeout: 10_000, interval: 500 }).toContain('revoked');
});

test('a login outlives a rotation that deletes the key of its token', async () => {
  const dir = tempFolder();
  await answered('Allow', 'login', origin, '--dir', dir);
  const token = () => findLogin(dir)?.tokens.accessToken;
  const first = token();

  await run(['gateway', 'keys', 'rotate', '--compromised', '--dir', gatewayDir]);

  // The replica takes a moment to notice.
  while (token() === first) expect(await run(['fleet', 'list', '--dir', dir])).toMatchObject({ code: 0, stderr: '' });
});
