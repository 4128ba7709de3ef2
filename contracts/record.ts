/* What can be asked of the record, by a tool or a module. */
import { z } from 'zod';

/** A value that is larger as JSON is refused. Every revision stays in the journal for good. */
export const MAX_VALUE_BYTES = 1024 * 1024;

/** Leaves room for the levels that an entry or a result wraps around a value. */
export const MAX_VALUE_DEPTH = 100;

export const DomainName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'Use up to 64 letters, digits, "_", "." and "-", starting with a letter or digit')
  .describe('The name of a domain');

export const DocumentKey = z
  .string()
  .min(1)
  .max(512)
  .refine((key) => !/[\p{Cc}\p{Cs}]/u.test(key), 'Use no control characters or halves of surrogate pairs')
  .describe("The document's name within its domain");

/** Passed through as it is, since a copy made by assignment would lose a `__proto__` member. */
const Json = z.unknown().refine((value): boolean => value !== undefined, 'Give a JSON value');

const target = {
  domain: DomainName,
  key: DocumentKey,
  expectedRevision: z
    .int()
    .min(0)
    .optional()
    .describe("The document's current revision. Needed whenever the document exists"),
};

export const PutAction = z.strictObject({
  type: z.literal('put'),
  ...target,
  value: Json.describe('Any JSON value, usually an object'),
});
export const PatchAction = z.strictObject({
  type: z.literal('patch'),
  ...target,
  patch: Json.describe('A JSON merge patch (RFC 7386): objects merge, null removes a member, anything else replaces'),
});
export const DeleteAction = z.strictObject({ type: z.literal('delete'), ...target });
export const RestoreAction = z.strictObject({
  type: z.literal('restore'),
  ...target,
  revision: z.int().min(1).describe('The revision whose value is to come back'),
});
export const CreateDomainAction = z.strictObject({ type: z.literal('createDomain'), domain: DomainName });

export const RecordAction = z.discriminatedUnion('type', [
  PutAction,
  PatchAction,
  DeleteAction,
  RestoreAction,
  CreateDomainAction,
]);
export type RecordAction = z.infer<typeof RecordAction>;

/** What an action did. `createDomain` gives only `domain`. */
export interface Applied {
  domain: string;
  key?: string;
  /** The document's new revision. Revisions count from 1 and never repeat, even after a delete. */
  revision?: number;
}

/** One revision of a document. */
export interface RecordDocument {
  domain: string;
  key: string;
  revision: number;
  value: unknown;
  updatedAt: string;
  /** The name of the person who made this revision. */
  updatedBy: string | null;
}
