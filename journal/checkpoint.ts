import { importJWK, type JWK, jwtVerify, SignJWT } from 'jose';
import { Head } from '../contracts/witness.ts';
import type { TreeHead } from './merkle.ts';

const ALGORITHM = 'EdDSA';
/** The instance's key also signs other things, none of which may pass for a checkpoint. */
const TYPE = 'postern-checkpoint+jwt';

export function headOf({ size, root }: TreeHead): Head {
  return { size, root: root.toString('hex') };
}

export function treeHeadOf({ size, root }: Head): TreeHead {
  return { size, root: Buffer.from(root, 'hex') };
}

export async function signHead(head: Head, signer: { instanceId: string; privateKey: JWK }): Promise<string> {
  return new SignJWT(head)
    .setProtectedHeader({ alg: ALGORITHM, typ: TYPE })
    .setSubject(signer.instanceId)
    .sign(await importJWK(signer.privateKey, ALGORITHM));
}

/** The head, if this key signed it for this instance. */
export async function openHead(signed: string, instanceId: string, publicKey: JWK): Promise<Head | undefined> {
  try {
    const expected = { algorithms: [ALGORITHM], typ: TYPE, subject: instanceId };
    return Head.parse((await jwtVerify(signed, await importJWK(publicKey, ALGORITHM), expected)).payload);
  } catch {
    return undefined;
  }
}
