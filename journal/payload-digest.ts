import { createHash } from 'node:crypto';

/** What an entry holds of the payload beside it. The salt is erased with the payload, so that no guess can be tested. */
export function payloadDigest(salt: string, json: string | Buffer): string {
  return createHash('sha256').update(salt).update(json).digest('base64url');
}
