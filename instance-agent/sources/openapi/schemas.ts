/* From the schemas of a document to JSON Schema 2020-12 for what a request may hold. */
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import type { ApiDocument } from './document.ts';

const TYPES = new Set(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']);
const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'];

/** How a model hands over a file. */
export const FILE = {
  description: 'A file: its bytes in Base64, or an object with either "base64" or "text".',
  anyOf: [
    { type: 'string', contentEncoding: 'base64' },
    {
      type: 'object',
      properties: {
        filename: { type: 'string' },
        contentType: { type: 'string' },
        base64: { type: 'string' },
        text: { type: 'string' },
      },
      additionalProperties: false,
    },
  ],
};

/** Many clients hold numbers as doubles, which round a 64-bit id. Its digits in a string are sent as that number. */
export const DIGITS = '^-?[0-9]+$';

export function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return (
    type === 'file' ||
    format === 'binary' ||
    (typeof contentMediaType === 'string' && contentEncoding === undefined && contentMediaType !== 'application/json')
  );
}

function isOfType(value: unknown, type: unknown): boolean {
  const own = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return own === (type === 'integer' ? 'number' : type);
}

/** One that was written between slashes, with its anchor inside them, would match nothing. */
function isPattern(pattern: unknown): pattern is string {
  try {
    return typeof pattern === 'string' && !pattern.startsWith('/^') && Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

/**
 * Converts the schemas of one operation. Whatever is referred to more than once stands once, under `$defs`, so a
 * schema never grows by expansion. Keywords that are malformed are dropped: the API has the last word on a request.
 */
export class SchemaConverter {
  readonly #document: ApiDocument;
  readonly #at: string;
  readonly #references = new Map<string, { name: string; uses: JsonObject[]; schema?: JsonObject }>();

  constructor(document: ApiDocument, at: string) {
    this.#document = document;
    this.#at = at;
  }

  /** With `files`, a binary string is a file. Elsewhere, as inside JSON, it is only a string. */
  convert(schema: unknown, files = false, readOnly: ReadonlySet<string> = new Set()): JsonObject {
    if (!isJsonObject(schema)) return schema === false ? { not: {} } : {};
    if (files && isFile(schema))
      return { ...FILE, description: [schema.description, FILE.description].filter(Boolean).join(' ') };
    const converted =
      typeof schema.$ref === 'string'
        ? this.#refer(schema.$ref, schema, files, readOnly)
        : this.#keywords(schema, files, readOnly);
    if (schema.nullable !== true && schema['x-nullable'] !== true) return converted;
    if (converted.type === undefined || converted.allOf || converted.anyOf)
      return { anyOf: [converted, { type: 'null' }] };
    const values = Array.isArray(converted.enum)
      ? { enum: [...new Set([...(converted.enum as unknown[]), null])] }
      : {};
    return { ...converted, type: [...new Set([converted.type, 'null'].flat())], ...values };
  }

  /** Puts what is referred to once in its place, and returns the rest. Call it after the last `convert`. */
  definitions(): JsonObject | undefined {
    this.#cutLoops();
    const shared: [string, JsonObject][] = [];
    // Innermost first, so that what is copied into place has been put together.
    for (const { name, uses, schema = {} } of [...this.#references.values()].toReversed()) {
      const [only] = uses;
      if (uses.length > 1 || !only) shared.push([name, schema]);
      else {
        delete only.$ref;
        Object.assign(only, { ...schema, ...only });
      }
    }
    return shared.length > 0 ? Object.fromEntries(shared.toReversed()) : undefined;
  }

  /**
   * A parent is often `oneOf` its children while each child is `allOf` the parent. A validator would go round that for
   * ever without entering the value, so the reference that closes such a loop is dropped.
   */
  #cutLoops(): void {
    const targets = new Map<unknown, JsonObject | undefined>(
      [...this.#references.values()].map(({ name, schema }) => [`#/$defs/${name}`, schema]),
    );
    const [entered, left] = [new Set<unknown>(), new Set<unknown>()];
    const visit = (schema: unknown): void => {
      if (!isJsonObject(schema) || entered.has(schema)) return;
      entered.add(schema);
      const target = targets.get(schema.$ref);
      if (entered.has(target) && !left.has(target)) delete schema.$ref;
      [target, schema.allOf, schema.anyOf].flat().forEach(visit);
      left.add(schema);
    };
    targets.forEach(visit);
  }

  #refer(ref: string, { $ref: _, ...beside }: JsonObject, files: boolean, inherited: ReadonlySet<string>): JsonObject {
    const target = this.#document.target(ref, this.#at);
    this.#document.object({ $ref: ref }, this.#at);
    const readOnly = new Set(
      inherited.size > 0 ? [...this.#required(target)].filter((name) => inherited.has(name)) : [],
    );
    const key = JSON.stringify([ref, files, ...readOnly]);
    let reference = this.#references.get(key);
    const isNew = !reference;
    if (!reference) this.#references.set(key, (reference = { name: this.#freeName(ref), uses: [] }));
    const use: JsonObject = {
      $ref: `#/$defs/${reference.name}`,
      ...(typeof beside.description === 'string' && { description: beside.description }),
    };
    reference.uses.push(use);
    if (isNew) reference.schema = this.convert(target, files, readOnly);
    // Before 3.1, whatever stands beside a reference has no effect.
    const { description: __, ...constraints } =
      this.#document.dialect === '3.1' ? this.#keywords(beside, files, inherited) : {};
    return Object.keys(constraints).length > 0 ? { ...constraints, allOf: [use, constraints.allOf ?? []].flat() } : use;
  }

  #freeName(ref: string): string {
    const base = (ref.split('/').at(-1) ?? '').replaceAll(/[^\w.-]|^_/g, '-');
    const taken = new Set([...this.#references.values()].map(({ name }) => name));
    let name = base || 'schema';
    for (let n = 2; taken.has(name); n++) name = `${base}-${n}`;
    return name;
  }

  /** A schema and those that it is `allOf`, references followed. */
  #parts(schema: unknown, seen = new Set<unknown>()): JsonObject[] {
    if (!isJsonObject(schema) || seen.has(schema)) return [];
    seen.add(schema);
    const referred = typeof schema.$ref === 'string' ? [this.#document.target(schema.$ref, this.#at)] : [];
    return [schema, ...[...referred, schema.allOf ?? []].flat().flatMap((part) => this.#parts(part, seen))];
  }

  #required(schema: unknown): Set<string> {
    return new Set(
      this.#parts(schema).flatMap(({ required }) => (Array.isArray(required) ? required.map(String) : [])),
    );
  }

  /** The server sets these, so a request leaves them out, even where another part of an `allOf` requires them. */
  #readOnly(schema: JsonObject, inherited: ReadonlySet<string>): ReadonlySet<string> {
    if (!schema.properties && !schema.allOf) return inherited;
    const properties = this.#parts(schema).flatMap((part) =>
      Object.entries(isJsonObject(part.properties) ? part.properties : {}),
    );
    return new Set([
      ...inherited,
      ...properties
        .filter(([, each]) => this.#parts(each).some((part) => part.readOnly === true))
        .map(([name]) => name),
    ]);
  }

  #keywords(schema: JsonObject, files: boolean, inherited: ReadonlySet<string>): JsonObject {
    const readOnly = this.#readOnly(schema, inherited);
    const out = scalarKeywords(schema);
    const list = (value: unknown, names = readOnly) =>
      Array.isArray(value) && value.length > 0 ? value.map((each) => this.convert(each, files, names)) : undefined;
    if (isJsonObject(schema.properties)) {
      const writable = Object.entries(schema.properties).filter(([name]) => !readOnly.has(name));
      out.properties = Object.fromEntries(writable.map(([name, each]) => [name, this.convert(each, files)]));
    }
    const required = Array.isArray(schema.required)
      ? [...new Set(schema.required.map(String))].filter((name) => !readOnly.has(name))
      : [];
    if (required.length > 0) out.required = required;
    const { additionalProperties: others, patternProperties } = schema;
    if (isJsonObject(others) && !patternProperties) out.additionalProperties = this.convert(others, files);
    if (others === false && !patternProperties && !schema.allOf) out.additionalProperties = false;
    if (isJsonObject(schema.items)) out.items = this.convert(schema.items, files);
    // Clients of the older drafts would misread a tuple, so any of its items is allowed in any place.
    else if (Array.isArray(schema.prefixItems ?? schema.items))
      out.items = { anyOf: list(schema.prefixItems ?? schema.items, new Set()) };
    else if ([out.type].flat().includes('array')) out.items = {};
    if (schema.prefixItems && isJsonObject(schema.items)) out.items = {};
    // The branches of a real `oneOf` often overlap, and are told apart by a discriminator that only the API applies.
    const [anyOf, oneOf, allOf = []] = [list(schema.anyOf), list(schema.oneOf), list(schema.allOf)];
    if (anyOf ?? oneOf) out.anyOf = anyOf ?? oneOf;
    if (anyOf && oneOf) allOf.push({ anyOf: oneOf });
    if (allOf.length > 0) out.allOf = allOf;
    return out;
  }
}

function scalarKeywords(schema: JsonObject): JsonObject {
  const out: JsonObject = {};
  const types = [...new Set([schema.type].flat().filter((type) => typeof type === 'string' && TYPES.has(type)))];
  if (types.length > 0) out.type = types.length === 1 ? types[0] : types;
  for (const key of ['description', 'format']) if (typeof schema[key] === 'string') out[key] = schema[key];
  for (const key of ['default', 'const']) if (key in schema) out[key] = schema[key];
  for (const key of COUNTS) if (Number.isSafeInteger(schema[key]) && Number(schema[key]) >= 0) out[key] = schema[key];
  if (Array.isArray(schema.enum) && schema.enum.length > 0) {
    const values = [...new Map(schema.enum.map((value) => [JSON.stringify(value), value as unknown])).values()];
    // Documents put the values of an array's items on the array, and numbers on a string. Nothing would match those.
    if (types.length === 0 || values.some((value) => types.some((type) => isOfType(value, type)))) out.enum = values;
  }
  if (isPattern(schema.pattern)) out.pattern = schema.pattern;
  if (schema.uniqueItems === true) out.uniqueItems = true;
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (Number.isFinite(schema[bound])) out[schema[exclusive] === true ? exclusive : bound] = schema[bound];
    if (Number.isFinite(schema[exclusive])) out[exclusive] = schema[exclusive];
  }
  const isWide =
    types.includes('integer') && !types.includes('string') && !out.enum && /^u?int64$/.test(String(schema.format));
  return isWide ? { ...out, type: [...types, 'string'], pattern: DIGITS } : out;
}
