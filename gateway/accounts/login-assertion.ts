/* What a separate broker signs to ask the directory one thing. */
import { errors, importJWK, jwtVerify, type JWTVerifyGetKey, SignJWT } from 'jose';
import { ASSERTION_SECONDS } from '../../contracts/assertion.ts';
import { digestOf } from '../store/identifiers.ts';
import type { SigningKey } from '../store/keys.ts';

/** At the gateway's origin. A call is posted to `<path>/<name>`. */
export const DIRECTORY_PATH = '/directory';

/** Neither an access token nor an agent's assertion has this type, and nothing else accepts it. */
const TYPE = 'postern-login+jwt';

const CLOCK_TOLERANCE_SECONDS = 10;

export interface DirectoryCall {
  publicUrl: string;
  name: string;
  /** The params, as the JSON text that is sent. */
  body: string;
}

const audienceOf = ({ publicUrl }: DirectoryCall): string => new URL(DIRECTORY_PATH, publicUrl).href;

export async function signCall(call: DirectoryCall, key: SigningKey): Promise<string> {
  return new SignJWT({ call: call.name, digest: digestOf(call.body) })
    .setProtectedHeader({ alg: 'EdDSA', typ: TYPE, kid: key.kid })
    .setAudience(audienceOf(call))
    .setIssuedAt()
    .setExpirationTime(`${ASSERTION_SECONDS}s`)
    .sign(await importJWK(key.privateJwk, 'EdDSA'));
}

/** Whether the assertion was signed lately for exactly this call. Throws if the keys cannot be had. */
export async function vouchesFor(assertion: string, call: DirectoryCall, keys: JWTVerifyGetKey): Promise<boolean> {
  try {
    const { payload } = await jwtVerify(assertion, keys, {
      algorithms: ['EdDSA'],
      typ: TYPE,
      audience: audienceOf(call),
      maxTokenAge: ASSERTION_SECONDS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    });
    return payload.call === call.name && payload.digest === digestOf(call.body);
  } catch (error) {
    if (error instanceof errors.JOSEError) return false;
    throw error;
  }
}
