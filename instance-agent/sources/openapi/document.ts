import { readFile } from 'node:fs/promises';
import querystring from 'node:querystring';
import { type Dispatcher, fetch } from 'undici';
import { ConfigText, decodeFile } from '../../../contracts/config-text.ts';
import { describeError, Failure } from '../../../contracts/failure.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { readUpTo } from './bodies.ts';

const FETCH_TIMEOUT_MS = 60_000;
const MAX_DOCUMENT_BYTES = 128 * 1024 * 1024;

/** Keywords whose values are data, and keywords whose keys are names. In neither is "$ref" a reference. */
const DATA = /^(example|examples|default|enum|const|x-.*)$/;
const NAMES = /^(properties|patternProperties|\$defs|definitions|schemas|responses|parameters|headers|requestBodies)$/;

export function isUrl(place: string): boolean {
  return /^https?:\/\//i.test(place);
}

export function pointerTo(at: string, ...keys: (string | number)[]): string {
  return [at, ...keys.map((key) => String(key).replaceAll('~', '~0').replaceAll('/', '~1'))].join('/');
}

/** Calls `found` with each reference below `node`, and the keys that lead to it. */
export function eachReference(
  node: unknown,
  found: (ref: string, keys: string[]) => void,
  keys: string[] = [],
  isNames = false,
): void {
  if (typeof node !== 'object' || node === null) return;
  for (const [key, value] of Object.entries(node)) {
    if (!isNames && key === '$ref' && typeof value === 'string') found(value, keys);
    else if (isNames || !DATA.test(key)) {
      keys.push(key);
      eachReference(value, found, keys, !isNames && NAMES.test(key));
      keys.pop();
    }
  }
}

/** A Swagger 2.0 or OpenAPI 3 document, as it was written. References stay references. */
export class ApiDocument {
  readonly name: string;
  readonly root: JsonObject;
  readonly dialect: '2.0' | '3.0' | '3.1';
  readonly #targets = new Map<string, unknown>();

  constructor(name: string, root: unknown) {
    this.name = name;
    this.root = isJsonObject(root) ? root : {};
    const version = String([this.root.openapi ?? this.root.swagger].flat()[0]);
    const dialect = /^2(\.0)?$/.test(version)
      ? '2.0'
      : /^3(\.0|$)/.test(version)
        ? '3.0'
        : /^3\.[12]/.test(version) && '3.1';
    if (!dialect)
      throw this.failure(
        '#',
        'it has no "openapi: 3.x" or "swagger: 2.0". Give the API\'s description itself, not a page about it.',
      );
    this.dialect = dialect;
    if (!isJsonObject(this.root.paths ?? this.root.webhooks))
      throw this.failure('#/paths', 'this must be an object of paths.');
  }

  failure(at: string, problem: string): Failure {
    return new Failure(`${this.name}, at ${at}: ${problem}`);
  }

  /** What a reference points at. `at` is where it stands. */
  target(ref: string, at: string): unknown {
    let target = this.#targets.get(ref);
    if (target !== undefined) return target;
    if (!/^#(\/|$)/.test(ref))
      throw this.failure(
        at,
        `"${ref}" is not a place in this document or a file beside it. Bundle it into the document.`,
      );
    target = this.root;
    for (const segment of ref.split('/').slice(1)) {
      const key = decodeSegment(segment);
      target =
        typeof target === 'object' && target !== null && Object.hasOwn(target, key)
          ? (target as JsonObject)[key]
          : undefined;
    }
    if (target === undefined || target === null)
      throw this.failure(at, `"${ref}" points at nothing. Mend the reference.`);
    this.#targets.set(ref, target);
    return target;
  }

  /** The object at a place that may hold a reference to one. What stands beside the reference wins. */
  object(node: unknown, at: string): JsonObject {
    const seen = new Set<string>();
    let object = node;
    while (isJsonObject(object) && typeof object.$ref === 'string') {
      const { $ref, ...beside } = object;
      if (seen.has($ref)) throw this.failure(at, `"${$ref}" leads back to itself.`);
      seen.add($ref);
      const target = this.target($ref, at);
      object = isJsonObject(target) ? { ...target, ...beside } : target;
    }
    if (!isJsonObject(object)) throw this.failure(at, 'this must be an object.');
    return object;
  }

  /** Throws a `Failure` at the first reference that points at nothing. */
  checkReferences(): void {
    eachReference(this.root, (ref, keys) => this.#targets.has(ref) || this.target(ref, pointerTo('#', ...keys)));
  }
}

function decodeSegment(segment: string): string {
  return querystring.unescape(segment).replaceAll('~1', '/').replaceAll('~0', '~');
}

export async function readBytes(place: string, dispatcher: Dispatcher): Promise<Uint8Array> {
  try {
    if (!isUrl(place)) return await readFile(place);
    const response = await fetch(place, { dispatcher, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok || !response.body) throw new Error(`it answered HTTP ${response.status}`);
    const bytes = await readUpTo(response.body, MAX_DOCUMENT_BYTES);
    if (!bytes) throw new Error('it is over 128 MB');
    return bytes;
  } catch (error) {
    throw new Failure(`${shown(place)} cannot be read (${describeError(error)}). Check the path or URL.`);
  }
}

/** A URL's query may hold a token. */
function shown(place: string): string {
  return isUrl(place) ? place.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '') : place;
}

/** Parses JSON or YAML. References to files beside a local document are drawn in; none is ever fetched. */
export async function parseDocument(place: string, bytes: Uint8Array): Promise<ApiDocument> {
  const name = shown(place);
  let root = await parseText(name, bytes);
  let external = false;
  eachReference(root, (ref) => (external ||= !ref.startsWith('#')));
  if (external && !isUrl(place)) {
    const { bundle } = await import('@apidevtools/json-schema-ref-parser');
    root = await bundle(place, root as object, { resolve: { http: false } }).catch((error: unknown) => {
      throw new Failure(`${name}: a reference to another file cannot be followed. ${describeError(error)}`);
    });
  }
  return new ApiDocument(name, root);
}

async function parseText(name: string, bytes: Uint8Array): Promise<unknown> {
  const text = decodeFile(name, bytes);
  if (text.trimStart().startsWith('{')) {
    try {
      return JSON.parse(text);
    } catch {
      // The slower reader says where, and forgives comments and trailing commas.
      return new ConfigText(name, bytes).value;
    }
  }
  const { parse } = await import('yaml');
  try {
    // Through JSON, so that an alias to its own parent is an error here rather than an endless walk later.
    return JSON.parse(JSON.stringify(parse(text, { merge: true, maxAliasCount: 10_000, logLevel: 'error' }) ?? null));
  } catch (error) {
    throw new Failure(`${name} is not valid YAML: ${describeError(error)}`);
  }
}
