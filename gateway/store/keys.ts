import { calculateJwkThumbprint, exportJWK, generateKeyPair, type JWK } from 'jose';
import type { Kysely, SchemaModule } from 'kysely';
import { ASSERTION_SECONDS, KeySet } from '../../contracts/assertion.ts';
import { ACCESS_TOKEN_SECONDS } from '../../contracts/oauth.ts';
import type { Audit } from './audit.ts';

/** What each kind of key signs with, and how long what it signed stays good. No key serves two purposes. */
const PURPOSES = {
  assertion: { algorithm: 'EdDSA', lifetimeSeconds: ASSERTION_SECONDS },
  access: { algorithm: 'ES256', lifetimeSeconds: ACCESS_TOKEN_SECONDS },
  login: { algorithm: 'EdDSA', lifetimeSeconds: ASSERTION_SECONDS },
} as const;
export type KeyPurpose = keyof typeof PURPOSES;

export const GATEWAY_KEY_PURPOSES = ['access', 'assertion'] as const;

/** Key sets are cached for a second, so a key that is published this long before it signs is known to all by then. */
const PUBLISH_AHEAD_MS = 3000;

/** A process may go on signing with a key for this long after its successor's turn has come. */
const CHANGEOVER_MS = 10_000;

export interface KeyTables {
  signingKeys: {
    kid: string;
    purpose: KeyPurpose;
    /** Counts from 1 within a purpose. Of two replicas that make the same one, only the first is kept. */
    ordinal: number;
    privateJwk: string;
    publicJwk: string;
    signsFrom: number;
  };
}

/** The gateway's store has this table, and so has a separate broker's. */
export function keysTable(schema: SchemaModule) {
  return schema
    .createTable('signingKeys')
    .addColumn('kid', 'text', (column) => column.notNull().primaryKey())
    .addColumn('purpose', 'text', (column) => column.notNull())
    .addColumn('ordinal', 'bigint', (column) => column.notNull())
    .addColumn('privateJwk', 'text', (column) => column.notNull())
    .addColumn('publicJwk', 'text', (column) => column.notNull())
    .addColumn('signsFrom', 'bigint', (column) => column.notNull())
    .addUniqueConstraint('signingKeysInOrder', ['purpose', 'ordinal']);
}

/** Both JWKs carry `kid` and `alg`, so the public one can go into a key set as it is. */
export interface SigningKey {
  kid: string;
  purpose: KeyPurpose;
  privateJwk: JWK;
  publicJwk: JWK;
  state: 'announced' | 'signing' | 'verifying';
  signsFrom: number;
  /** When the last thing that it signed has expired. Null while it has no successor. */
  verifiesUntil: number | null;
}

/** The keys of one purpose at one moment. */
export interface KeyRing {
  signing: SigningKey;
  /** Every key under which something may be verified, `signing` first. */
  published: SigningKey[];
}

export class Keys<Tables extends KeyTables = KeyTables> {
  readonly #sql: Kysely<KeyTables>;
  readonly #audit: Audit | undefined;

  /** A separate broker's store has no audit trail. */
  constructor(sql: Kysely<Tables>, audit?: Audit) {
    this.#audit = audit;
    this.#sql = sql as unknown as Kysely<KeyTables>;
  }

  /** If there is no key yet, makes one. Replicas that race all get the same. */
  async ring(purpose: KeyPurpose, now = Date.now()): Promise<KeyRing> {
    const keys = await this.list(purpose, now);
    const signing = keys.find(({ state }) => state === 'signing');
    if (signing) return { signing, published: [signing, ...keys.filter((key) => key !== signing)] };
    await this.#add(purpose, 1, now);
    return this.ring(purpose, now);
  }

  /** Newest first, without those whose time is over. */
  async list(purpose: KeyPurpose, now = Date.now()): Promise<SigningKey[]> {
    const rows = await this.#sql
      .selectFrom('signingKeys')
      .selectAll()
      .where('purpose', '=', purpose)
      .orderBy('ordinal', 'desc')
      .execute();
    // The oldest key signs even where this clock is behind the one that dated it.
    const current = rows.findIndex((row, index) => row.signsFrom <= now || index === rows.length - 1);
    const keys = rows.map(({ kid, signsFrom, privateJwk, publicJwk }, index): SigningKey => {
      const successor = rows[index - 1];
      return {
        kid,
        purpose,
        privateJwk: JSON.parse(privateJwk) as JWK,
        publicJwk: JSON.parse(publicJwk) as JWK,
        state: index < current ? 'announced' : index === current ? 'signing' : 'verifying',
        signsFrom,
        verifiesUntil: successor
          ? successor.signsFrom + CHANGEOVER_MS + PURPOSES[purpose].lifetimeSeconds * 1000
          : null,
      };
    });
    return keys.filter(({ verifiesUntil }) => (verifiesUntil ?? Infinity) > now);
  }

  /** Announces a new key, which signs in a moment. With `compromised` it signs at once, and all others are deleted. */
  async rotate(purpose: KeyPurpose, { compromised = false } = {}): Promise<void> {
    const { published } = await this.ring(purpose);
    const own = this.#sql.selectFrom('signingKeys').where('purpose', '=', purpose);
    const { ordinal } = await own.select('ordinal').orderBy('ordinal', 'desc').executeTakeFirstOrThrow();
    await this.#add(purpose, ordinal + 1, Date.now() + (compromised ? 0 : PUBLISH_AHEAD_MS));
    const older = this.#sql.deleteFrom('signingKeys').where('purpose', '=', purpose).where('ordinal', '<=', ordinal);
    await (
      compromised
        ? older
        : older.where(
            'kid',
            'not in',
            published.map(({ kid }) => kid),
          )
    ).execute();
    await this.#audit?.record({ action: 'keys.rotated', subject: purpose, detail: { compromised } });
  }

  async #add(purpose: KeyPurpose, ordinal: number, signsFrom: number): Promise<void> {
    const { algorithm: alg } = PURPOSES[purpose];
    const { privateKey, publicKey } = await generateKeyPair(alg, { extractable: true });
    const kid = await calculateJwkThumbprint(publicKey);
    const serialize = async (key: typeof publicKey) => JSON.stringify({ ...(await exportJWK(key)), kid, alg });
    await this.#sql
      .insertInto('signingKeys')
      .values({
        kid,
        purpose,
        ordinal,
        signsFrom,
        privateJwk: await serialize(privateKey),
        publicJwk: await serialize(publicKey),
      })
      .onConflict((conflict) => conflict.columns(['purpose', 'ordinal']).doNothing())
      .execute();
  }
}

/** What may be shown of the keys. */
export async function describeKeys(keys: Pick<Keys, 'list'>, purposes: readonly KeyPurpose[]) {
  const listed = (await Promise.all(purposes.map((purpose) => keys.list(purpose)))).flat();
  return listed.map(({ kid, purpose, state, signsFrom, verifiesUntil }) => ({
    kid,
    purpose,
    state,
    signsFrom,
    verifiesUntil,
  }));
}

export function keySetOf({ published }: KeyRing): KeySet {
  return KeySet.parse({ keys: published.map(({ publicJwk }) => publicJwk) });
}
