import { z } from 'zod';
import { parseDuration } from '../duration.ts';
import type { Action, Field } from './action.ts';

const Time = z.string().transform((text, context) => {
  if (z.iso.datetime({ offset: true }).or(z.iso.date()).safeParse(text).success) return Date.parse(text);
  try {
    return Date.now() + parseDuration(text);
  } catch {
    context.addIssue('Give a time such as 2030-01-31T00:00:00Z, or a span from now such as 30d');
    return z.NEVER;
  }
});

function valueSchema(field: Field): z.ZodType {
  switch (field.type) {
    case 'text':
      return z
        .string()
        .min(1)
        .max(field.maxLength ?? 254)
        .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'Give one line of text');
    case 'choice':
      return z.enum(field.of);
    case 'integer':
      return z
        .int()
        .min(field.min)
        .max(field.max ?? 1_000_000);
    case 'time':
      return Time;
    case 'flag':
      return z.boolean().default(false);
  }
}

function fieldSchema(field: Field): z.ZodType {
  const value = field.nullAs === undefined ? valueSchema(field) : valueSchema(field).nullable();
  return (field.optional ? value.optional() : value).describe(field.description);
}

/** Strict, so that a misspelt limit is refused rather than left as it was. */
export function inputSchema({ fields }: Action): z.ZodType<Record<string, unknown>> {
  return z.strictObject(Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, fieldSchema(field)])));
}
