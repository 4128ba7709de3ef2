import { Ajv, type Options } from 'ajv';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { OPEN_STATUSES } from '../../contracts/statuses.ts';

const HANDLE = {
  type: 'object',
  description: 'The call is still running. op_status has its result.',
  properties: { status: { enum: OPEN_STATUSES }, operationId: { type: 'string' } },
  required: ['status', 'operationId'],
};

/** The compiled code is never run, and a large source has thousands of schemas, so no effort goes into it. */
const TRIAL: Options = {
  strict: false,
  validateSchema: false,
  validateFormats: false,
  meta: false,
  logger: false,
  messages: false,
  code: { optimize: false },
};

/** Keywords whose values are data, and keywords whose keys are names. In neither is "$ref" a reference. */
const DATA_KEYWORDS = new Set(['const', 'enum', 'default', 'examples']);
const NAME_MAPS = new Set([
  'properties',
  'patternProperties',
  '$defs',
  'definitions',
  'dependentSchemas',
  'dependencies',
]);

function mapValues(object: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** Moves the references of a schema along with it. A subschema with its own `$id` is its own root, and stays as it is. */
function rebase(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(rebase);
  if (!isJsonObject(schema) || (typeof schema.$id === 'string' && !schema.$id.startsWith('#'))) return schema;
  return mapValues(schema, (value, keyword) => {
    if (DATA_KEYWORDS.has(keyword)) return value;
    if (NAME_MAPS.has(keyword) && isJsonObject(value)) return mapValues(value, rebase);
    const isReference = (keyword === '$ref' || keyword === '$dynamicRef') && typeof value === 'string';
    return isReference ? value.replace(/^#(?=\/|$)/, '#/anyOf/0') : rebase(value);
  });
}

/**
 * Clients check a result against the tool's output schema, so the published one also admits the handle of a running
 * call. Returns nothing for a schema that does not compile: one of those makes an older client drop the whole list.
 */
export function admittingHandle({ $schema, ...original }: JsonObject): JsonObject | undefined {
  const isObject = original.type === 'object';
  const own = {
    ...(typeof $schema === 'string' && { $schema }),
    ...(isObject && { type: 'object' }),
    anyOf: [rebase(original)],
  };
  try {
    new Ajv(TRIAL).compile(own);
    return { ...own, anyOf: [...own.anyOf, HANDLE] };
  } catch {
    return undefined;
  }
}
