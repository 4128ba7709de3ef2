import { createContext, Script } from 'node:vm';
import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js';
import { asDoubles, exactInteger } from '../../../contracts/exact-json.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { type Refusal, refuse } from '../../../contracts/refusals.ts';
import { DIGITS } from './schemas.ts';

const SHOWN_PROBLEMS = 6;

/** A document's pattern may backtrack for years, and the agent does nothing else meanwhile. */
const MAX_CHECK_MS = 1000;

const OPTIONS = {
  strict: false,
  allErrors: true,
  verbose: true,
  validateFormats: false,
  validateSchema: false,
  meta: false,
  inlineRefs: false,
} as const;

const timed = { context: createContext(), script: new Script('check()') };

/** The verdict, or nothing if it takes too long. Only a script's timeout can stop a regular expression. */
function inTime(check: () => boolean): boolean | undefined {
  try {
    return timed.script.runInContext(Object.assign(timed.context, { check }), { timeout: MAX_CHECK_MS }) as boolean;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  } finally {
    timed.context.check = undefined;
  }
}

/** Checks a tool's arguments against its schema. The check is compiled on first use: most tools are never called. */
export class ArgumentCheck {
  readonly #schema: JsonObject;
  #validate: ValidateFunction | undefined;

  constructor(schema: JsonObject) {
    this.#schema = schema;
  }

  /** The arguments with their wide integers made exact, or a refusal that says what to change. */
  read(args: JsonObject): { args: JsonObject } | Refusal {
    const validate = (this.#validate ??= new Ajv2020(OPTIONS).compile(this.#schema));
    const exact = this.#withExactIntegers(args, [this.#schema]) as JsonObject;
    const valid = inTime(() => validate(asDoubles(exact)));
    if (valid) return { args: exact };
    if (valid === undefined) {
      // So that it cannot be done again and again, this tool's patterns are left to the API from now on.
      this.#validate = new Ajv2020(OPTIONS).removeKeyword('pattern').compile(this.#schema);
      return refuse('invalid_arguments', 'They took too long to check against the schema. Send shorter values.');
    }
    const errors = validate.errors ?? [];
    const telling = errors.filter(({ keyword }) => keyword !== 'anyOf' || errors.length === 1);
    return refuse('invalid_arguments', `${[...new Set(telling.map(describe))].slice(0, SHOWN_PROBLEMS).join('; ')}.`);
  }

  /** The schemas that may describe a value: these, and those that they refer to or are composed of. */
  applicable(schemas: unknown[], seen = new Set<unknown>()): JsonObject[] {
    return schemas.filter(isJsonObject).flatMap((schema) => {
      if (seen.has(schema)) return [];
      seen.add(schema);
      const referred =
        typeof schema.$ref === 'string'
          ? (this.#schema.$defs as JsonObject)[schema.$ref.slice('#/$defs/'.length)]
          : undefined;
      return [schema, ...this.applicable([referred, schema.allOf, schema.anyOf].flat(), seen)];
    });
  }

  /** The schemas that may describe one member of a value that `schemas` describe. */
  within(schemas: unknown[], key: string | number): unknown[] {
    return this.applicable(schemas).map(({ items, properties, additionalProperties }) => {
      if (typeof key === 'number') return items;
      return isJsonObject(properties) && Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    });
  }

  /** Whether a field of a multipart body, or each of its items, is a file. */
  isFileField(name: string): boolean {
    const field = this.within(this.within([this.#schema], 'body'), name);
    return this.applicable([...field, ...this.within(field, 0)]).some(
      ({ contentEncoding }) => contentEncoding === 'base64',
    );
  }

  #withExactIntegers(value: unknown, schemas: unknown[]): unknown {
    if (!schemas.some(isJsonObject)) return value;
    if (Array.isArray(value)) {
      const items = this.within(schemas, 0);
      return value.map((item) => this.#withExactIntegers(item, items));
    }
    if (isJsonObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, this.#withExactIntegers(item, this.within(schemas, key))]),
      );
    }
    if (typeof value !== 'string' || !/^-?\d{1,20}$/.test(value)) return value;
    const textual = this.applicable(schemas).filter(({ type }) => [type].flat().includes('string'));
    return textual.length > 0 && textual.every(({ pattern, type }) => pattern === DIGITS && Array.isArray(type))
      ? exactInteger(value)
      : value;
  }
}

function describe({ instancePath, keyword, params, message, parentSchema }: ErrorObject): string {
  const place = instancePath.slice(1).replaceAll('/', '.');
  const inside = (name: unknown): string => [place, name].filter(Boolean).join('.');
  if (keyword === 'required') return `${inside(params.missingProperty)} is missing`;
  if (keyword === 'enum') return `${place} must be one of ${JSON.stringify(params.allowedValues).slice(0, 300)}`;
  if (keyword === 'pattern' && params.pattern === DIGITS) return `${place} must be an integer`;
  if (keyword !== 'additionalProperties') return `${place} ${message}`;
  const known = Object.keys((parentSchema?.properties ?? {}) as object).slice(0, 30);
  return `${inside(params.additionalProperty)} is not known (${known.length > 0 ? `known: ${known.join(', ')}` : 'there are no arguments'})`;
}
