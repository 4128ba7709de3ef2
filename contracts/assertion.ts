import { z } from 'zod';
import { Admin } from './admin-lane.ts';

/** The JWT type of an assertion. Nothing else that the gateway signs has it. */
export const ASSERTION_TYPE = 'postern-assertion+jwt';

/** An assertion is good for this long, and no longer even if it says so. */
export const ASSERTION_SECONDS = 60;

/** What the gateway tells an agent about a caller, in place of the caller's bearer token. */
export const AssertionClaims = z.object({
  /** The Director. */
  sub: z.string(),
  /** The instance. */
  aud: z.string(),
  /** The token or OAuth grant under which the Director calls. */
  grant: z.string(),
  /** The name that the client gave for itself. */
  client: z.string(),
  via: z.enum(['remote', 'console', 'admin']),
  /** Who the Director is, since the instance has no person for an admin. Given if and only if `via` is `admin`. */
  admin: Admin.omit({ accountId: true }).optional(),
  scopes: z.array(z.string()),
  method: z.string(),
  name: z.string(),
});
export type AssertionClaims = z.infer<typeof AssertionClaims>;

/** The public keys under which assertions verify. */
export const KeySet = z.object({ keys: z.array(z.looseObject({ kid: z.string(), kty: z.string() })) });
export type KeySet = z.infer<typeof KeySet>;
