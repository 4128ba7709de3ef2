import { join } from 'node:path';
import axe from 'axe-core';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { onCleanUp } from './scratch.ts';
import { programFolder } from './server-programs.ts';

const LOOKS = [
  { name: 'desktop', width: 1100, height: 800, colorScheme: 'light' },
  { name: 'phone', width: 360, height: 740, colorScheme: 'dark' },
] as const;

let launched: Promise<Browser> | undefined;

/** A tab with cookies of its own, in a real Chromium that the test file shares. */
export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const browser = await (launched ??= launch());
  return (await browser.newContext(options)).newPage();
}

async function launch(): Promise<Browser> {
  const folder = programFolder('chromium');
  // Google Chrome is where Playwright expects it, which on macOS is not on PATH.
  const browser = await chromium.launch(folder ? { executablePath: join(folder, 'chromium') } : { channel: 'chrome' });
  onCleanUp(() => browser.close());
  return browser;
}

/**
 * What is wrong with the page, on a light desktop and a dark phone: whatever axe finds, and sideways scrolling.
 * With `SCREENSHOTS` set to a folder, it also saves both looks there under `name`.
 */
export async function flawsOf(page: Page, name: string): Promise<string[]> {
  const flaws: string[] = [];
  await page.evaluate(axe.source);
  for (const { name: look, colorScheme, ...size } of LOOKS) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run()');
    flaws.push(...violations.map(({ id, nodes }) => `${look}: ${id} at ${nodes.map((node) => node.html).join(', ')}`));
    if (await page.evaluate('document.documentElement.scrollWidth > innerWidth')) flaws.push(`${look}: too wide`);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: true });
  }
  return flaws;
}
