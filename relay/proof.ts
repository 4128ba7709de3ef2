import { compactVerify, CompactSign, decodeJwt, importJWK, type JWK } from 'jose';
import { Proof } from '../contracts/frames.ts';

const ALGORITHM = 'EdDSA';
export const MAX_PROOF_LENGTH = 1024;

export async function signProof(proof: Proof, privateKey: JWK): Promise<string> {
  return new CompactSign(Buffer.from(JSON.stringify(proof)))
    .setProtectedHeader({ alg: ALGORITHM, typ: 'postern-proof+jwt' })
    .sign(await importJWK(privateKey, ALGORITHM));
}

/** What a proof claims, not yet believed: its subject says which key to check it with. */
export function readProof(token: string): Proof | undefined {
  try {
    return token.length > MAX_PROOF_LENGTH ? undefined : Proof.parse(decodeJwt(token));
  } catch {
    return undefined;
  }
}

export async function isSignedBy(token: string, publicKey: JWK): Promise<boolean> {
  try {
    await compactVerify(token, await importJWK(publicKey, ALGORITHM), { algorithms: [ALGORITHM] });
    return true;
  } catch {
    return false;
  }
}
