/* What of a call's arguments stays in the journal for good: enough to tell what was touched, and nothing private. */
import { digitsOf } from './exact-json.ts';

const MAX_SUMMARY_LENGTH = 400;
const MAX_VALUE_LENGTH = 160;
const MAX_DEPTH = 3;
const MAX_ITEMS = 5;

const SECRET_FIELD =
  /pass(word|wd|phrase|code)?\b|pwd|secret|token|credential|auth(orization)?\b|cookie|session|signature|\b(pin|otp|cvv|ssn)\b|(api|app|access|account|auth|client|[a-z]*cryption|gpg|license|master|pgp|private|shared|signing|ssh|subscription) ?key|(account|passport|phone|security) number|card/;

/** Fields whose last word says that they name a thing, as opposed to holding its content. */
const NAMING_FIELD =
  /\b(id|uuid|path|file|filename|dir|directory|folder|source|destination|name|key|domain|repo|owner|branch|ref|index|number|table|url|uri|slug|project|revision)s?$/;

/** Well-known prefixes of access tokens, JWTs and PEM blocks. */
const SECRET_VALUE =
  /\b(sk|pk|rk|pst|gh[pousr]|github_pat|glpat|xox[a-z])[-_][\w-]{12,}|\bAKIA\w{12,}|\beyJ[\w-]{10,}\.|-----BEGIN /;

function wordsOf(field: string): string {
  return field
    .replaceAll(/([a-z\d])([A-Z])/g, '$1 $2')
    .replaceAll(/[_-]/g, ' ')
    .toLowerCase();
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

function describe(words: string, value: unknown): string {
  if (typeof value === 'boolean' || value === null) return String(value);
  if (typeof value === 'object') return '(…)';
  const text = digitsOf(value) ?? (typeof value === 'string' ? value : JSON.stringify(value));
  if (!NAMING_FIELD.test(words)) return typeof value === 'string' ? `(${text.length} chars)` : '(number)';
  const shown = cut(text, 4 * MAX_VALUE_LENGTH);
  if (SECRET_VALUE.test(shown)) return '***';
  // A URL's user and query often carry credentials.
  return cut(shown.replace(/^(\w[\w+.-]*:\/\/)(?:[^/]*@)?([^?#]*).*/s, '$1$2'), MAX_VALUE_LENGTH);
}

/** Such as `path=/srv/notes/a.md content=(120 chars) apiKey=***`. */
export function summarize(args: object): string {
  let summary = '';
  const visit = (value: object, path: string, parentWords: string, depth: number): void => {
    const isList = Array.isArray(value);
    for (const field of isList ? value.slice(0, MAX_ITEMS).keys() : Object.keys(value)) {
      if (summary.length > MAX_SUMMARY_LENGTH) return;
      const item = (value as Record<string, unknown>)[field];
      const name = cut(String(field), 40);
      const words = isList ? parentWords : wordsOf(name);
      if (SECRET_FIELD.test(words)) summary += ` ${path}${name}=***`;
      else if (typeof item === 'object' && item && depth < MAX_DEPTH) visit(item, `${path}${name}.`, words, depth + 1);
      else if (item !== undefined) summary += ` ${path}${name}=${describe(words, item)}`;
    }
  };
  visit(args, '', '', 1);
  return cut(summary.trimStart(), MAX_SUMMARY_LENGTH);
}
