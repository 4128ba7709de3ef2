import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import pLimit from 'p-limit';

/** In characters, after normalisation. There is no other rule. */
export const PASSWORD_LENGTH = { min: 12, max: 256 };

/** One of OWASP's equivalent settings for scrypt. It takes 32 MiB. */
const COST = { N: 2 ** 15, r: 8, p: 3 };
const KEY_BYTES = 32;

/** A flood of guesses takes one core and one of Node's four pool threads, and leaves the others to calls. */
const HASHES_AT_ONCE = 1;
const MAX_WAITING = 32;

/** Matches no password, at the same cost as a real one. */
const DECOY = format(randomBytes(16), randomBytes(KEY_BYTES));

export function hasAllowedLength(password: string): boolean {
  const { length } = Array.from(password.normalize('NFKC'));
  return length >= PASSWORD_LENGTH.min && length <= PASSWORD_LENGTH.max;
}

/** Hashes passwords in turn. Ask `busy` first. */
export class Passwords {
  readonly #inTurn = pLimit(HASHES_AT_ONCE);

  get busy(): boolean {
    return this.#inTurn.pendingCount >= MAX_WAITING;
  }

  async hash(password: string): Promise<string> {
    const salt = randomBytes(16);
    return format(salt, await this.#derive(password, salt, COST));
  }

  /** Takes as long without a hash as with one. */
  async verify(password: string, hash = DECOY): Promise<boolean> {
    const [, N, r, p, salt = '', key = ''] = hash.split('$');
    const cost = { N: Number(N), r: Number(r), p: Number(p) };
    const derived = await this.#derive(password, Buffer.from(salt, 'base64url'), cost);
    return timingSafeEqual(derived, Buffer.from(key, 'base64url'));
  }

  #derive(password: string, salt: Buffer, cost: typeof COST): Promise<Buffer> {
    const options = { ...cost, maxmem: 256 * cost.N * cost.r };
    return this.#inTurn(
      () =>
        new Promise<Buffer>((resolve, reject) => {
          scrypt(password.normalize('NFKC'), salt, KEY_BYTES, options, (error, key) =>
            error ? reject(error) : resolve(key),
          );
        }),
    );
  }
}

function format(salt: Buffer, key: Buffer): string {
  return ['scrypt', COST.N, COST.r, COST.p, salt.toString('base64url'), key.toString('base64url')].join('$');
}
