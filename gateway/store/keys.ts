import { calculateJwkThumbprint, exportJWK, generateKeyPair, type JWK } from 'jose';
import type { Sql, Tables } from './schema.ts';

export type KeyPurpose = Tables['signingKeys']['purpose'];

/** Both JWKs carry `kid` and `alg`, so the public one can go into a key set as it is. */
export interface SigningKey {
  kid: string;
  purpose: KeyPurpose;
  privateJwk: JWK;
  publicJwk: JWK;
  createdAt: number;
}

const ALGORITHM = 'EdDSA';

/** The gateway's signing keys. No key serves two purposes. */
export class Keys {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** The keys for a purpose, newest first. If there is none, makes one; replicas that race all get the same. */
  async ensure(purpose: KeyPurpose): Promise<SigningKey[]> {
    const keys = await this.#list(purpose);
    if (keys.length > 0) return keys;
    await this.#sql
      .insertInto('signingKeys')
      .values({ ...(await newKeyPair()), purpose, ordinal: 1, createdAt: Date.now() })
      .onConflict((conflict) => conflict.columns(['purpose', 'ordinal']).doNothing())
      .execute();
    return this.#list(purpose);
  }

  async #list(purpose: KeyPurpose): Promise<SigningKey[]> {
    const rows = await this.#sql
      .selectFrom('signingKeys')
      .select(['kid', 'purpose', 'privateJwk', 'publicJwk', 'createdAt'])
      .where('purpose', '=', purpose)
      .orderBy('ordinal', 'desc')
      .execute();
    return rows.map((row) => ({
      ...row,
      privateJwk: JSON.parse(row.privateJwk) as JWK,
      publicJwk: JSON.parse(row.publicJwk) as JWK,
    }));
  }
}

async function newKeyPair(): Promise<{ kid: string; privateJwk: string; publicJwk: string }> {
  const { privateKey, publicKey } = await generateKeyPair(ALGORITHM, { crv: 'Ed25519', extractable: true });
  const kid = await calculateJwkThumbprint(publicKey);
  const serialize = async (key: typeof publicKey) => JSON.stringify({ ...(await exportJWK(key)), kid, alg: ALGORITHM });
  return { kid, privateJwk: await serialize(privateKey), publicJwk: await serialize(publicKey) };
}
