import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { z } from 'zod';
import { Failure } from './failure.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';

const limitNames = Object.keys(DEFAULT_LIMITS) as (keyof Limits)[];

/** The `limits` object of a config file. */
export const LimitOverrides = z.partialRecord(z.enum(limitNames), z.number().positive());

export function decodeFile(name: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Failure(`${name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** A config file's text as a value, with the means to point at a place in it. */
export class ConfigText {
  readonly value: unknown;
  readonly #name: string;
  readonly #text: string;
  readonly #tree: Node | undefined;

  /** Reads JSON with comments and trailing commas. `name` is how errors name the file. */
  constructor(name: string, bytes: Uint8Array) {
    this.#name = name;
    this.#text = decodeFile(name, bytes);
    const errors: ParseError[] = [];
    this.#tree = parseTree(this.#text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [error] = errors;
    if (error) {
      const problem = printParseErrorCode(error.error)
        .replaceAll(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      const found = JSON.stringify(this.#text.slice(error.offset, error.offset + 1));
      throw this.#failureAt(error.offset, `not valid JSON (${problem}, at ${found}). Mend that place and save again.`);
    }
    if (this.#tree) this.#refuseRepeatedKeys(this.#tree);
    this.value = this.#tree ? getNodeValue(this.#tree) : {};
  }

  /** Checks `value`, which stands at `path` in the file. */
  check<Schema extends z.ZodType>(schema: Schema, value = this.value, path: PropertyKey[] = []): z.infer<Schema> {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    const unknownKey = issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    throw this.failure([...path, ...(issue?.path ?? []), ...unknownKey], `${issue?.message}.`);
  }

  failure(path: PropertyKey[], problem: string): Failure {
    const segments = path.map((segment) => (typeof segment === 'number' ? segment : String(segment)));
    let node: Node | undefined;
    for (let length = segments.length; this.#tree && !node && length >= 0; length--) {
      node = findNodeAtLocation(this.#tree, segments.slice(0, length));
    }
    return this.#failureAt(node?.offset ?? 0, segments.length > 0 ? `${segments.join('.')}: ${problem}` : problem);
  }

  /** The later of two equal keys would silently win, and could undo a policy. */
  #refuseRepeatedKeys(node: Node): void {
    const seen = new Set<unknown>();
    for (const child of node.children ?? []) {
      const key: unknown = child.type === 'property' ? child.children?.[0]?.value : child;
      if (seen.has(key)) throw this.#failureAt(child.offset, `"${String(key)}" is set twice. Keep one of them.`);
      seen.add(key);
      this.#refuseRepeatedKeys(child);
    }
  }

  #failureAt(offset: number, problem: string): Failure {
    return new Failure(`${this.#name}, line ${this.#text.slice(0, offset).split(/\r\n?|\n/).length}: ${problem}`);
  }
}
