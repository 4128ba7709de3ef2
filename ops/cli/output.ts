import { stringifyExact } from '../../contracts/exact-json.ts';
import type { CommonOptions } from './command.ts';

/** Escapes control and direction characters, so that text from a tool or a person cannot drive the terminal. */
export function printable(text: string): string {
  return text.replaceAll(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Prints one result: `value` under `--json`, else the lines meant for a person. */
export function print({ json }: CommonOptions, value: unknown, ...lines: string[]): void {
  process.stdout.write(`${json ? stringifyExact(value) : lines.map(printable).join('\n')}\n`);
}

/** Prints a short list: a JSON value for each row, or aligned columns, or the sentence `empty`. */
export function printTable<Row>(
  options: CommonOptions,
  rows: readonly Row[],
  columns: Record<string, (row: Row) => string>,
  empty: string,
): void {
  if (options.json) return rows.forEach((row) => print(options, row));
  if (rows.length === 0) return print(options, null, empty);
  const cells = [
    Object.keys(columns),
    ...rows.map((row) => Object.values(columns).map((cell) => printable(cell(row)))),
  ];
  const widths = Object.keys(columns).map((_, i) => cells.reduce((w, line) => Math.max(w, line[i]?.length ?? 0), 0));
  const lines = cells.map((line) => line.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join('  '));
  process.stdout.write(`${lines.map((line) => line.trimEnd()).join('\n')}\n`);
}

/** A stored time for a person to read, in UTC to the second. */
export function timeOrNever(ms: number | null): string {
  return ms === null ? 'never' : new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}
