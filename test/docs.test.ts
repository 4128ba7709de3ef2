import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../contracts/limits.ts';
import { doubts, refusals } from '../contracts/refusals.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const UNITS: Record<string, number> = {
  '': 1,
  ms: 1,
  s: 1000,
  min: 60_000,
  h: 3_600_000,
  days: 86_400_000,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
};

const pagesIn = (folder: string) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

/** A page without its code blocks. */
const proseOf = (page: string) => readFileSync(join(ROOT, page), 'utf8').replaceAll(/^```.*?^```/gms, '');

/** The table rows that start with a name in backticks: the other cells, by that name. */
function rowsOf(text: string): [name: string, cells: string[]][] {
  return [...text.matchAll(/^\| `(\w+)` +\|(.*)\|$/gm)].map(([, name = '', rest = '']) => [
    name,
    rest.split('|').map((cell) => cell.trim().replaceAll('\\', '')),
  ]);
}

function linksOf(page: string): { file: string; anchor: string | undefined }[] {
  return [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('errors.md gives every code under its kind, with its HTTP status and remedy', () => {
  const documented = proseOf('docs/errors.md')
    .split('## Unknown outcomes')
    .map((section) =>
      rowsOf(section).map(([code, cells]) => {
        const http = cells.length === 3 ? Number(cells[0]) : undefined;
        return [code, { http, remedy: cells.at(-1) }] as const;
      }),
    );

  expect(documented.map((entries) => Object.fromEntries(entries))).toEqual([refusals, doubts]);
});

test('limits.md gives every limit with its default', () => {
  const documented = rowsOf(proseOf('docs/limits.md')).map(([name, [text = '']]) => {
    const [amount, unit = ''] = text.split(' ');
    return [name, Number(amount) * (UNITS[unit] ?? NaN)] as const;
  });

  expect(Object.fromEntries(documented)).toEqual(DEFAULT_LIMITS);
});

test.each([...pagesIn('.'), ...pagesIn('docs')])('%s has no dead relative link', (page) => {
  const dead = linksOf(page).filter(
    ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
  );

  expect(dead).toEqual([]);
});

test('the README links to every page under docs/', () => {
  const linked = linksOf('README.md').map(({ file }) => file);

  expect(pagesIn('docs').filter((page) => !linked.includes(page))).toEqual([]);
});
