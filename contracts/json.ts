import { z } from 'zod';

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Passes an object through as it is. Payloads are relayed, so they are neither walked nor copied. */
export const JsonObject = z.custom<JsonObject>(isJsonObject, 'Expected an object');
