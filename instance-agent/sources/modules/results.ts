import type { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { structuredResult, textResult } from '../../../contracts/results.ts';
import { presentable } from '../mcp/endings.ts';
import { checked } from './checked.ts';
import { Content } from './kit.ts';

/** The tool result for what a module returned. Throws if it breaks the tool's `output` schema or the limit. */
export function resultOf(value: unknown, output: z.ZodType | undefined, resultBytes: number): JsonObject {
  // The copy is out of the module's reach, and is what the journal will hold.
  const json = JSON.stringify(present(output ? checked(output, value, 'result') : value));
  if (Buffer.byteLength(json) > resultBytes) {
    throw new RangeError(`The result is over the limit of ${resultBytes} bytes (resultBytes). Ask for less.`);
  }
  const result = JSON.parse(json) as JsonObject;
  return value instanceof Content ? presentable(result) : result;
}

function present(value: unknown): JsonObject {
  if (value instanceof Content) return { content: value.blocks };
  if (value === undefined) return textResult('Done.');
  if (typeof value === 'string') return textResult(value);
  // Clients take nothing but an object as `structuredContent`, and a Date, for one, is a string by the time they see it.
  return isJsonObject(value) && JSON.stringify(value).startsWith('{')
    ? structuredResult(value)
    : textResult(JSON.stringify(value));
}
