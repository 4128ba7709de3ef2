/* The operations of a document in one form, whichever version of the format it is written in. */
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { type Encoding, encodingOf } from './bodies.ts';
import { type ApiDocument, pointerTo } from './document.ts';

const METHODS = ['get', 'head', 'options', 'query', 'post', 'put', 'patch', 'delete', 'trace'];
const LOCATIONS = ['path', 'query', 'header', 'cookie'] as const;

/** Swagger's `collectionFormat`, as the text between the items of an array. */
const DELIMITERS: Record<string, string> = {
  csv: ',',
  ssv: ' ',
  tsv: '\t',
  pipes: '|',
  spaceDelimited: ' ',
  pipeDelimited: '|',
};

export interface Style {
  style: string;
  explode: boolean;
  delimiter: string;
  allowReserved: boolean;
  /** The value is sent as this media type, not by `style`. */
  contentType?: string | undefined;
}

export interface Parameter extends Style {
  name: string;
  in: (typeof LOCATIONS)[number];
  required: boolean;
  description?: unknown;
  schema: unknown;
}

export interface Body {
  mediaType: string;
  encoding: Encoding;
  required: boolean;
  description?: unknown;
  schema: unknown;
  /** How each field of a form is written, where the document says. */
  fields: Record<string, Style>;
}

/** Where an operation stands. Reading no more than this cannot fail for the fault of another operation. */
export interface Entry {
  /** Such as `GET /repos/{owner}`. */
  key: string;
  method: string;
  path: string;
  at: string;
  item: JsonObject;
  definition: JsonObject;
}

export interface ApiOperation extends Pick<Entry, 'key' | 'method' | 'path' | 'at'> {
  summary: string;
  description: string;
  deprecated: boolean;
  parameters: Parameter[];
  body: Body | undefined;
  /** The media types of its successful responses, and the headers that those declare. */
  produces: string[];
  responseHeaders: string[];
}

const text = (value: unknown): string => (typeof value === 'string' ? value.trim() : '');
const entriesOf = (value: unknown): [string, unknown][] => (isJsonObject(value) ? Object.entries(value) : []);
const strings = (value: unknown): string[] => [value ?? []].flat().map(String);

/** Is told of a broken place, which is then passed over. Without one, the fault is thrown. */
export type OnBroken = (error: unknown) => void;

export function unlessBroken<Item>(read: () => Item[], onBroken: OnBroken | undefined): Item[] {
  try {
    return read();
  } catch (error) {
    if (!onBroken) throw error;
    onBroken(error);
    return [];
  }
}

export function entriesIn(document: ApiDocument, onBroken?: OnBroken): Entry[] {
  const entriesAt = (path: string, node: unknown): Entry[] => {
    const itemAt = pointerTo('#/paths', path);
    if (!path.startsWith('/')) throw document.failure(itemAt, 'a path must start with "/".');
    const item = document.object(node ?? {}, itemAt);
    return METHODS.filter((name) => name in item).flatMap((name) => {
      const [at, method] = [pointerTo(itemAt, name), name.toUpperCase()];
      const entry = { key: `${method} ${path}`, method, path, at, item };
      return unlessBroken(() => [{ ...entry, definition: document.object(item[name], at) }], onBroken);
    });
  };
  return entriesOf(document.root.paths)
    .filter(([path]) => !path.startsWith('x-'))
    .flatMap(([path, node]) => unlessBroken(() => entriesAt(path, node), onBroken));
}

export function readOperation(document: ApiDocument, entry: Entry): ApiOperation {
  const { key, method, path, at, definition } = entry;
  const declared = declaredParameters(document, entry);
  const parameters = declared
    .filter((each) => LOCATIONS.some((location) => location === each.in))
    .map((each) => parameterOf(document, each));
  const inPath = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name = '']) => name);
  const undeclared = inPath.filter((name) => !parameters.some((each) => each.in === 'path' && each.name === name));
  const successes = entriesOf(definition.responses)
    .filter(([status]) => /^[12]/.test(status))
    .map(([status, response]) => document.object(response ?? {}, pointerTo(at, 'responses', status)));
  const isSwagger = document.dialect === '2.0';
  return {
    key,
    method,
    path,
    at,
    summary: text(definition.summary),
    description: text(definition.description),
    deprecated: definition.deprecated === true,
    parameters: [
      ...parameters.filter((each) => each.in !== 'path' || inPath.includes(each.name)),
      ...[...new Set(undeclared)].map((name) =>
        parameterOf(document, { name, in: 'path', type: 'string', schema: { type: 'string' } }),
      ),
    ],
    body: isSwagger ? swaggerBody(document, entry, declared) : requestBody(document, entry),
    produces: isSwagger
      ? strings(definition.produces ?? document.root.produces)
      : [...new Set(successes.flatMap(({ content }) => entriesOf(content).map(([type]) => type)))],
    responseHeaders: successes.flatMap(({ headers }) => entriesOf(headers).map(([name]) => name.toLowerCase())),
  };
}

/** An operation's own parameter replaces its path's of the same name and place. */
function declaredParameters(document: ApiDocument, { at, item, definition }: Entry): JsonObject[] {
  const lists = [
    [item.parameters, at.replace(/\/\w+$/, '')],
    [definition.parameters, at],
  ] as const;
  const all = lists.flatMap(([list, listAt]) => {
    if (!Array.isArray(list ?? [])) throw document.failure(`${listAt}/parameters`, 'this must be a list.');
    return [list ?? []].flat().map((node, index) => {
      const place = pointerTo(listAt, 'parameters', index);
      const parameter = document.object(node, place);
      const locations = document.dialect === '2.0' ? ['path', 'query', 'header', 'body', 'formData'] : LOCATIONS;
      if (typeof parameter.name === 'string' && locations.some((location) => location === parameter.in))
        return parameter;
      throw document.failure(place, `a parameter needs a "name", and an "in" that is one of ${locations.join(', ')}.`);
    });
  });
  return [
    ...new Map(
      all.map((parameter) => [JSON.stringify([parameter.in, parameter.in === 'body' || parameter.name]), parameter]),
    ).values(),
  ];
}

export function styleOf(declared: JsonObject, location: string): Style {
  const style = text(declared.style) || (location === 'path' || location === 'header' ? 'simple' : 'form');
  const explode = typeof declared.explode === 'boolean' ? declared.explode : style === 'form';
  return { style, explode, delimiter: DELIMITERS[style] ?? ',', allowReserved: declared.allowReserved === true };
}

function swaggerStyle({ collectionFormat, in: location }: JsonObject): Style {
  const explode = collectionFormat === 'multi';
  return { ...styleOf({ explode }, String(location)), delimiter: DELIMITERS[text(collectionFormat)] ?? ',' };
}

/** In Swagger a parameter is its own schema. */
function swaggerSchema({ name: _, in: __, required: ___, ...schema }: JsonObject): JsonObject {
  return schema;
}

function parameterOf(document: ApiDocument, declared: JsonObject): Parameter {
  const location = declared.in as Parameter['in'];
  const common = {
    name: String(declared.name),
    in: location,
    required: location === 'path' || declared.required === true,
    description: declared.description,
  };
  if (document.dialect === '2.0') return { ...common, ...swaggerStyle(declared), schema: swaggerSchema(declared) };
  const [[contentType, media] = []] = entriesOf(declared.content);
  return {
    ...common,
    ...styleOf(declared, location),
    contentType,
    schema: (isJsonObject(media) ? media.schema : declared.schema) ?? {},
  };
}

/** A model writes JSON best, and only a multipart form can name a file. */
function preferred(mediaTypes: string[]): string | undefined {
  const order: Encoding[] = ['json', 'form', 'multipart', 'text', 'binary'];
  // JSON Patch is a list of steps, yet is often offered first with the schema of the object that the other types take.
  const rank = (type: string): number => order.indexOf(encodingOf(type)) + (type.includes('json-patch') ? 0.5 : 0);
  return mediaTypes.toSorted((a, b) => rank(a) - rank(b))[0];
}

function requestBody(document: ApiDocument, { at, definition }: Entry): Body | undefined {
  if (definition.requestBody === undefined) return undefined;
  const { content, required, description } = document.object(definition.requestBody, `${at}/requestBody`);
  const offered = new Map(entriesOf(content).map(([type, media]) => [type, isJsonObject(media) ? media : {}]));
  const hasFile = (type: string): boolean =>
    encodingOf(type) === 'multipart' && JSON.stringify(offered.get(type)).includes('"binary"');
  const chosen = [...offered.keys()].find(hasFile) ?? preferred([...offered.keys()]);
  if (chosen === undefined) return undefined;
  const { schema = {}, encoding } = offered.get(chosen) ?? {};
  const fields = entriesOf(encoding).map(([name, field]): [string, Style] => {
    const declared = isJsonObject(field) ? field : {};
    return [name, { ...styleOf(declared, 'query'), contentType: text(declared.contentType) || undefined }];
  });
  return {
    ...mediaOf(document, chosen, schema, at),
    required: required === true,
    description,
    schema,
    fields: Object.fromEntries(fields),
  };
}

function swaggerBody(document: ApiDocument, { at, definition }: Entry, declared: JsonObject[]): Body | undefined {
  const consumes = strings(definition.consumes ?? document.root.consumes);
  const whole = declared.find((each) => each.in === 'body');
  if (whole) {
    const { schema = {}, required, description } = whole;
    return {
      ...mediaOf(document, preferred(consumes) ?? 'application/json', schema, at),
      required: required === true,
      description,
      schema,
      fields: {},
    };
  }
  const fields = declared.filter((each) => each.in === 'formData');
  if (fields.length === 0) return undefined;
  const encodings = consumes.map(encodingOf);
  const multipart =
    fields.some(({ type }) => type === 'file') || (encodings.includes('multipart') && !encodings.includes('form'));
  const required = fields.filter((field) => field.required === true).map(({ name }) => name);
  return {
    mediaType: multipart ? 'multipart/form-data' : 'application/x-www-form-urlencoded',
    encoding: multipart ? 'multipart' : 'form',
    required: required.length > 0,
    schema: {
      type: 'object',
      properties: Object.fromEntries(fields.map((field) => [String(field.name), swaggerSchema(field)])),
      required,
    },
    fields: Object.fromEntries(fields.map((field) => [String(field.name), swaggerStyle(field)])),
  };
}

/** Generators write a range such as `*\/*` where they mean JSON, unless the schema is that of a file. */
function mediaOf(
  document: ApiDocument,
  mediaType: string,
  schema: unknown,
  at: string,
): Pick<Body, 'mediaType' | 'encoding'> {
  if (!mediaType.includes('*')) return { mediaType, encoding: encodingOf(mediaType) };
  if (mediaType.startsWith('text/')) return { mediaType: 'text/plain', encoding: 'text' };
  const isFile =
    !/^(\*|application)\//.test(mediaType) || (isJsonObject(schema) && document.object(schema, at).format === 'binary');
  return isFile
    ? { mediaType: 'application/octet-stream', encoding: 'binary' }
    : { mediaType: 'application/json', encoding: 'json' };
}
