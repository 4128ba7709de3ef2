/*
 * JSON whose integers survive. A double rounds those past 2^53, and a rounded id names the wrong thing. So where JSON
 * comes in, such an integer becomes a marked string, which passes through every hop and store as it is, and where JSON
 * goes out it becomes the same digits again. The mark is a noncharacter, which Unicode keeps for this kind of use.
 */
import { isJsonObject } from './json.ts';
import { endOfString } from './json-text.ts';

const MARK = '\uFDD0';
const MARKED = /^\uFDD0(-?[1-9]\d{15,})$/;

/** In JSON as `stringify` writes it, a quote between these characters and the mark can only open a string that is a whole value. */
const MARKED_VALUE = /"\uFDD0(?<=(?:^|[:,[]\s*)"\uFDD0)(-?[1-9]\d{15,})"(?=$|[,\]}\n])/g;

/** The engine skips ahead in search of digits that come first and are spelled out, which is eight times as fast. */
const MAY_HAVE_WIDE = /\d\d\d\d\d\d\d\d\d{8}(?<=(?:^|[:,[\s-])\d{16})/;
const QUOTE_OR_WIDE = /"|(?<![\d.eE+-])-?[1-9]\d{15,}(?![\d.eE])/g;

/** The value to hold for an integer with these digits. */
export function exactInteger(digits: string): number | string {
  const normal = BigInt(digits).toString();
  return String(Number(normal)) === normal ? Number(normal) : MARK + normal;
}

/** The digits of a value that stands for a wide integer. */
export function digitsOf(value: unknown): string | undefined {
  return typeof value === 'string' ? MARKED.exec(value)?.[1] : undefined;
}

export function parseExact(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  if (!MAY_HAVE_WIDE.test(text)) return parsed;
  let marked = '';
  let copied = 0;
  QUOTE_OR_WIDE.lastIndex = 0;
  for (let match = QUOTE_OR_WIDE.exec(text); match; match = QUOTE_OR_WIDE.exec(text)) {
    const [token] = match;
    if (token === '"') QUOTE_OR_WIDE.lastIndex = endOfString(text, match.index) + 1;
    else if (String(Number(token)) !== token) {
      marked += `${text.slice(copied, match.index)}"${MARK}${token}"`;
      copied = QUOTE_OR_WIDE.lastIndex;
    }
  }
  return copied === 0 ? parsed : JSON.parse(marked + text.slice(copied));
}

/** Turns the marked strings in JSON back into numbers. */
export function unmark(json: string): string {
  return json.includes(MARK) ? json.replaceAll(MARKED_VALUE, '$1') : json;
}

export function stringifyExact(value: unknown, indent?: number): string {
  return unmark(JSON.stringify(value, null, indent));
}

/** The first wide integer in a value, and the keys that lead to it. */
export function findWide(value: unknown): { digits: string; path: string[] } | undefined {
  const digits = digitsOf(value);
  if (digits !== undefined) return { digits, path: [] };
  for (const [key, item] of typeof value === 'object' && value !== null ? Object.entries(value) : []) {
    const found = findWide(item);
    if (found) return { ...found, path: [key, ...found.path] };
  }
  return undefined;
}

/** For code that knows only doubles: each wide integer is rounded, as `JSON.parse` would have done. */
export function asDoubles(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asDoubles);
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asDoubles(item)]));
  const digits = digitsOf(value);
  return digits === undefined ? value : Number(digits);
}
