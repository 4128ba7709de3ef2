/* Which parts of a 2026-07-28 request are repeated in HTTP headers, and how. */
import { isJsonObject, type JsonObject } from './json.ts';

const NAME_FIELDS = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

/** The value of `Mcp-Name`, for the methods that have one. */
export function mirroredName(method: string, params: JsonObject): string | undefined {
  const name = params[NAME_FIELDS.get(method) ?? ''];
  return NAME_FIELDS.has(method) && typeof name === 'string' ? name : undefined;
}

/** The `Mcp-Param-*` headers that a tool's schema asks for, each with the argument that it repeats. */
export function mirroredParams(schema: JsonObject, value: unknown): [header: string, value: unknown][] {
  if (!isJsonObject(schema.properties) || !isJsonObject(value)) return [];
  return Object.entries(schema.properties).flatMap(([key, property]) => {
    const argument = value[key];
    if (!isJsonObject(property) || argument === undefined || argument === null) return [];
    const header = property['x-mcp-header'];
    return typeof header === 'string' ? [[`Mcp-Param-${header}`, argument]] : mirroredParams(property, argument);
  });
}

/** Undoes the `=?base64?…?=` form. Undefined if what is inside is not Base64. */
export function decodeHeaderValue(value: string): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  if (encoded === undefined) return value;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined;
}

/** Text that a header cannot hold as it is travels in the `=?base64?…?=` form. */
export function encodeHeaderValue(text: string): string {
  const plain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith('=?base64?');
  return plain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}
