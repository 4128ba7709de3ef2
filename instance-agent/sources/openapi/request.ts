import querystring from 'node:querystring';
import { FormData, Response } from 'undici';
import { stringifyExact } from '../../../contracts/exact-json.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import type { ArgumentCheck } from './arguments.ts';
import { encodingOf } from './bodies.ts';
import { comparable, type Credentialed } from './input-schema.ts';
import { type ApiOperation, type Body, type Parameter, styleOf } from './operations.ts';
import { escaped, fields, queryString, scalar, single } from './styles.ts';

const FORM_STYLE = styleOf({}, 'query');

/** Rails and Laravel take this field for the method, so it would reach another operation. PHP reads `.` as `_`. */
const METHOD_OVERRIDE = /^ *[_.]method$/;

/** An operation, ready to be called. */
export interface Callable {
  operation: ApiOperation;
  /** Those that a caller may set. */
  parameters: Parameter[];
  credentialed: Credentialed;
  check: ArgumentCheck;
}

/** What the arguments come to. Host and credentials are the config's alone. */
export interface ApiRequest {
  /** Below the base URL. */
  path: string;
  query: string;
  headers: Record<string, string>;
  body?: string | Buffer | undefined;
}

class Unsendable extends Error {}

function groupOf(value: unknown, name: string): JsonObject {
  return isJsonObject(value) && isJsonObject(value[name]) ? value[name] : {};
}

export async function buildRequest(callable: Callable, given: JsonObject): Promise<ApiRequest | Refusal> {
  const read = callable.check.read(given);
  if (isRefusal(read)) return read;
  try {
    return await assemble(callable, read.args);
  } catch (error) {
    if (error instanceof Unsendable) return refuse('invalid_arguments', error.message);
    throw error;
  }
}

async function assemble(
  { operation, parameters, credentialed, check }: Callable,
  args: JsonObject,
): Promise<ApiRequest> {
  const groups = {
    path: groupOf(args, 'path'),
    query: groupOf(args, 'query'),
    header: groupOf(args, 'headers'),
    cookie: groupOf(args.headers, 'Cookie'),
  };
  const given = (location: Parameter['in']) =>
    parameters
      .filter((each) => each.in === location && Object.hasOwn(groups[location], each.name))
      .map((each) => ({ ...each, value: groups[location][each.name] }));
  /** An object that is spread over many names could otherwise name a credential, or another method. */
  const pairsIn = (location: 'query' | 'cookie') =>
    given(location)
      .flatMap((each) => fields(each.name, each.value, each))
      .filter(([name]) => !credentialed[location].has(comparable(name)) && !METHOD_OVERRIDE.test(name));

  // Some documents tell operations on one path apart by a query or a fragment.
  const [template = '', queryTemplate = ''] = operation.path.replace(/#.*/s, '').split('?');
  const inPath = new Map(given('path').map((each) => [each.name, single(each.name, each.value, each, escaped)]));
  const path = template
    .split('/')
    .map((segment) => fillSegment(segment, inPath))
    .join('/');

  const headers = Object.fromEntries(
    given('header').map((each) => [each.name.toLowerCase(), single(each.name, each.value, each, (text) => text)]),
  );
  const [unsendable] = Object.entries(headers).find(([, value]) => /[^\t -~]/.test(value)) ?? [];
  if (unsendable) throw new Unsendable(`headers.${unsendable} may hold only printable ASCII.`);
  const cookies = pairsIn('cookie').map((pair) => queryString([pair]));
  if (cookies.length > 0) headers.cookie = cookies.join('; ');
  if (operation.produces.length > 0) headers.accept = acceptOf(operation.produces);

  const query = [filledIn(queryTemplate.replaceAll(/[^!-~]+/g, escaped), inPath), queryString(pairsIn('query'))]
    .filter(Boolean)
    .join('&');
  if (!operation.body || args.body === undefined) return { path, query, headers };
  const { contentType, body } = await encodeBody(operation.body, args.body, check);
  return { path, query, headers: { ...headers, 'content-type': contentType }, body };
}

function filledIn(template: string, values: ReadonlyMap<string, string>): string {
  return template.replaceAll(/\{([^}]+)\}/g, (_, name: string) => values.get(name) ?? '');
}

/** A server or a proxy may decode a segment before it routes, so no decoding of it may hold a step up or be empty. */
function fillSegment(segment: string, values: ReadonlyMap<string, string>): string {
  if (!segment.includes('{')) return encodeURI(querystring.unescape(segment));
  const filled = filledIn(segment, values);
  const steps = querystring.unescape(querystring.unescape(filled)).split(/[/\\]/);
  if (filled !== '' && !steps.some((step) => /^\.\.?(;|$)/.test(step))) return filled;
  throw new Unsendable(`path.${segment.replaceAll(/[{}]/g, '')} must not be empty, or have "." or ".." as a part.`);
}

/** JSON where the operation offers it, since a model reads that best. */
function acceptOf(produces: string[]): string {
  const offered = produces.filter((type) => /^[ -~]+$/.test(type) && type !== 'text/event-stream');
  const json = offered.filter((type) => encodingOf(type) === 'json');
  return [...(json.length > 0 ? json.slice(0, 1) : offered), '*/*;q=0.1'].join(', ');
}

async function encodeBody(
  declared: Body,
  value: unknown,
  check: ArgumentCheck,
): Promise<{ contentType: string; body: string | Buffer }> {
  const { mediaType: contentType, encoding } = declared;
  // A form spreads the members of an object among its own fields.
  const spread = encoding === 'form' && isJsonObject(value) ? Object.values(value) : [];
  if (
    [value, ...spread]
      .filter(isJsonObject)
      .flatMap(Object.keys)
      .some((name) => METHOD_OVERRIDE.test(name))
  )
    throw new Unsendable('body must not have "_method". Call the tool for that method.');
  if (encoding === 'json') return { contentType, body: stringifyExact(value) };
  if (encoding === 'text') return { contentType, body: scalar(value) };
  if (encoding === 'binary') {
    const file = fileOf(value, 'body');
    return { contentType: file.contentType ?? contentType, body: file.bytes };
  }
  if (!isJsonObject(value)) throw new Unsendable('body must be an object of form fields.');
  const styleFor = (name: string) => (Object.hasOwn(declared.fields, name) && declared.fields[name]) || FORM_STYLE;
  const entries = Object.entries(value);
  if (encoding === 'form')
    return { contentType, body: queryString(entries.flatMap(([name, item]) => fields(name, item, styleFor(name)))) };

  const form = new FormData();
  for (const [name, item] of entries.filter(([, each]) => each !== null)) {
    const style = styleFor(name);
    if (check.isFileField(name)) {
      for (const each of [item].flat()) {
        const {
          bytes,
          filename = name,
          contentType: type = /^[^*,]+$/.exec(style.contentType ?? '')?.[0],
        } = fileOf(each, `body.${name}`);
        form.append(name, new Blob([bytes], { type }), filename);
      }
    } else if ([item].flat().some(isJsonObject)) form.append(name, stringifyExact(item));
    else for (const [key, text] of fields(name, item, style, (raw) => raw)) form.append(key, text);
  }
  const encoded = new Response(form);
  return {
    contentType: encoded.headers.get('content-type') ?? contentType,
    body: Buffer.from(await encoded.arrayBuffer()),
  };
}

function fileOf(value: unknown, place: string): { bytes: Buffer; filename?: string; contentType?: string } {
  const { base64, text, ...named } = (typeof value === 'string' ? { base64: value } : value) as Partial<
    Record<'base64' | 'text' | 'filename' | 'contentType', string>
  >;
  if ((base64 === undefined) === (text === undefined))
    throw new Unsendable(`${place} needs either "base64" or "text".`);
  if (/[^ -~]/.test(named.contentType ?? ''))
    throw new Unsendable(`${place}.contentType may hold only printable ASCII.`);
  if (text !== undefined) return { ...named, bytes: Buffer.from(text) };
  const bytes = Buffer.from(base64 ?? '', 'base64');
  // Node decodes anything, and would upload noise.
  if (bytes.toString('base64').replaceAll('=', '') === base64?.replaceAll(/[\r\n=]/g, '')) return { ...named, bytes };
  throw new Unsendable(`${place} is not Base64. To send text, give {"filename": "…", "text": "…"}.`);
}
