import type { JsonObject } from '../../../contracts/json.ts';
import type { ApiDocument } from './document.ts';
import type { ApiOperation, Body, Parameter } from './operations.ts';
import { FILE, SchemaConverter } from './schemas.ts';

/** Headers that route a request, frame it or say who sends it. No document can hand one of them to a caller. */
const RESERVED_HEADERS =
  /^(host|authorization|proxy-.*|cookie|accept|accept-encoding|content-(type|length|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|expect|forwarded|x-forwarded-.*|x-real-ip|x-(original|rewrite)-ur[il]|x-(http-)?method(-override)?|postern-.*)$/;

/** The names, in lower case, under which the config or the API's security schemes carry credentials. */
export type Credentialed = Record<Parameter['in'], ReadonlySet<string>>;

/** Some servers read `_` in a header's name as `-`. */
export function comparable(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}

/** The parameters that a caller may set. */
export function openParameters({ parameters }: ApiOperation, credentialed: Credentialed): Parameter[] {
  return parameters.filter(({ name, in: location }) => {
    const isReserved =
      location === 'header' && (RESERVED_HEADERS.test(comparable(name)) || !/^[\w!#$%&'*+.^`|~-]+$/.test(name));
    return !isReserved && !credentialed[location].has(comparable(name));
  });
}

interface Field {
  name: string;
  required: boolean;
  schema: JsonObject;
}

function objectOf(fields: Field[]): JsonObject {
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  const properties = Object.fromEntries(fields.map(({ name, schema }) => [name, schema]));
  return { type: 'object', properties, ...(required.length > 0 && { required }), additionalProperties: false };
}

function group(name: string, fields: Field[]): Field[] {
  return fields.length === 0
    ? []
    : [{ name, required: fields.some(({ required }) => required), schema: objectOf(fields) }];
}

/** The schema of a tool's arguments: `path`, `query`, `headers` and `body`, each only where the operation has one. */
export function inputSchemaOf(document: ApiDocument, { at, body }: ApiOperation, parameters: Parameter[]): JsonObject {
  const converter = new SchemaConverter(document, at);
  // In place, since the converter may yet fill in the object that it returned.
  const described = (schema: JsonObject, description: unknown): JsonObject =>
    typeof description === 'string' ? Object.assign(schema, { description }) : schema;
  const fieldsIn = (location: Parameter['in']): Field[] =>
    parameters
      .filter((parameter) => parameter.in === location)
      .map(({ name, required, schema, description }) => ({
        name,
        required,
        schema: described(converter.convert(schema), description),
      }));
  const bodySchema = ({ encoding, schema, description, mediaType }: Body): JsonObject => {
    if (encoding === 'binary') return FILE;
    if (encoding === 'text') return described({ type: 'string', contentMediaType: mediaType }, description);
    return described(converter.convert(schema, encoding === 'multipart'), description);
  };

  const schema = objectOf([
    ...group('path', fieldsIn('path')),
    ...group('query', fieldsIn('query')),
    ...group('headers', [...fieldsIn('header'), ...group('Cookie', fieldsIn('cookie'))]),
    ...(body ? [{ name: 'body', required: body.required, schema: bodySchema(body) }] : []),
  ]);
  const $defs = converter.definitions();
  return $defs ? { ...schema, $defs } : schema;
}
