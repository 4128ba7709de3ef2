import { createHash, randomBytes } from 'node:crypto';

type IdKind = 'dir' | 'ins' | 'inv' | 'off' | 'swp' | 'tok';

/** Random, so that an id is never reused and says nothing about its neighbours. */
export function newId(kind: IdKind): string {
  return `${kind}_${randomBytes(10).toString('hex')}`;
}

/** Lookups check the form first: outside text may hold a NUL, which PostgreSQL answers with an error, not "no rows". */
export function isId(text: string): boolean {
  return /^[a-z]{3}_[0-9a-f]{20}$/.test(text);
}

/** A secret to hand out once. Only its digest is stored. */
export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** A fast hash is enough, since 256 random bits cannot be guessed. */
export function digestOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}
