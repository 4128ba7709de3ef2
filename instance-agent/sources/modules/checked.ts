import { z } from 'zod';
import { RecordAction } from '../../../contracts/record.ts';

/** Parses something that a module handed over, and throws into the module if it is malformed. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TypeError(`The ${what} is not valid:\n${z.prettifyError(parsed.error)}`);
}

/** A copy, which the module cannot change while it waits to be committed. */
export function checkedAction(action: unknown): RecordAction {
  return checked(RecordAction, JSON.parse(JSON.stringify(action ?? null)), 'action');
}
