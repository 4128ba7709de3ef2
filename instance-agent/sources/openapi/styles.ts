/* How a value is written into a path, a query, a header or a form: the styles of OpenAPI, which follow RFC 6570. */
import { digitsOf, stringifyExact } from '../../../contracts/exact-json.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import { encodingOf } from './bodies.ts';
import type { Style } from './operations.ts';

type Escape = (text: string) => string;

export function scalar(value: unknown): string {
  if (value === null) return '';
  return digitsOf(value) ?? (typeof value === 'string' ? value : stringifyExact(value));
}

/** Through UTF-8 first, since half of a surrogate pair cannot be escaped. */
export const escaped: Escape = (text) => encodeURIComponent(Buffer.from(text).toString());

/** `&`, `#` and `+` stay escaped even so: they would end the value or change it. */
const escapedButReserved: Escape = (text) => escaped(text).replaceAll(/%(3A|2F|3F|40|24|2C|3D)/g, decodeURIComponent);

function asContent(value: unknown, { contentType }: Style): unknown {
  return contentType !== undefined && encodingOf(contentType) === 'json' ? stringifyExact(value) : value;
}

function members(value: unknown): [string, unknown][] | undefined {
  return isJsonObject(value) ? Object.entries(value) : undefined;
}

/** A value as one piece of text, as in a path or a header. */
export function single(name: string, given: unknown, style: Style, escape: Escape): string {
  const value = asContent(given, style);
  const pairs = members(value)?.map(([key, item]) => [escape(key), escape(scalar(item))]);
  const items = pairs
    ? style.explode
      ? pairs.map((pair) => pair.join('='))
      : pairs.flat()
    : [value].flat().map((item) => escape(scalar(item)));
  if (style.style === 'label') return `.${items.join(style.explode ? '.' : ',')}`;
  if (style.style !== 'matrix') return items.join(style.delimiter === ',' ? ',' : escape(style.delimiter));
  if (!style.explode) return `;${escape(name)}${items.join('') === '' ? '' : '='}${items.join(',')}`;
  return items.map((item) => (pairs ? `;${item}` : `;${escape(name)}=${item}`)).join('');
}

/** A value as names and values, the values already escaped, as in a query, a cookie or a form. */
export function fields(
  name: string,
  given: unknown,
  style: Style,
  escape = style.allowReserved ? escapedButReserved : escaped,
): [string, string][] {
  const value = asContent(given, style);
  const nested = (key: string, item: unknown): [string, string][] => {
    if (Array.isArray(item))
      return item.flatMap((each, index) => nested(isJsonObject(each) ? `${key}[${index}]` : `${key}[]`, each));
    return members(item)?.flatMap(([inner, each]) => nested(`${key}[${inner}]`, each)) ?? [[key, escape(scalar(item))]];
  };
  if (style.style === 'deepObject') return nested(name, value);
  if (!style.explode)
    return Array.isArray(value) && value.length === 0
      ? []
      : [[name, single(name, value, { ...style, contentType: undefined }, escape)]];
  return (members(value) ?? [[name, value]]).flatMap(([key, item]) =>
    [item].flat().map((each): [string, string] => [key, escape(scalar(each))]),
  );
}

export function queryString(pairs: [string, string][]): string {
  return pairs.map(([name, value]) => `${escaped(name)}=${value}`).join('&');
}
