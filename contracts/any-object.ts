/* Apart from json.ts, so that what only prints JSON does not load zod. */
import { z } from 'zod';
import { isJsonObject, type JsonObject } from './json.ts';

/** Passes an object through as it is. Payloads are relayed, so they are neither walked nor copied. */
export const AnyObject = z.custom<JsonObject>(isJsonObject, 'Expected an object');
