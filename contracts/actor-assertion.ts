/* How an instance tells an HTTP API who is acting. An API checks it with `createActorVerifier`, which the package exports. */
import { createLocalJWKSet, importJWK, type JWK, jwtVerify, SignJWT } from 'jose';
import { z } from 'zod';
import type { Actor } from './entry.ts';
import { LOCAL_ROLES } from './roles.ts';

/** The request header that carries the assertion. */
export const ACTOR_HEADER = 'postern-actor';

const TYPE = 'postern-actor+jwt';
const LIFETIME_SECONDS = 60;
const CLOCK_TOLERANCE_SECONDS = 5;

const Claims = z.object({
  sub: z.string(),
  name: z.string(),
  role: z.enum(LOCAL_ROLES),
  jti: z.string(),
  htm: z.string(),
  htu: z.string(),
});

const audienceOf = (baseUrl: string): string => new URL(baseUrl).href.replace(/\/+$/, '');

export interface ActorRequest {
  method: string;
  /** As it is on the wire, from the first slash. A query is ignored. */
  path: string;
}

export async function signActorAssertion(
  { instanceId, privateKey }: { instanceId: string; privateKey: JWK },
  {
    actor,
    operationId,
    audience,
    method,
    path,
  }: ActorRequest & { actor: Actor; operationId: string; audience: string },
): Promise<string> {
  return new SignJWT({ name: actor.name, role: actor.role, htm: method, htu: path })
    .setProtectedHeader({ alg: 'EdDSA', typ: TYPE })
    .setIssuer(instanceId)
    .setSubject(actor.id)
    .setAudience(audienceOf(audience))
    .setJti(operationId)
    .setIssuedAt()
    .setExpirationTime(`${LIFETIME_SECONDS}s`)
    .sign(await importJWK(privateKey, 'EdDSA'));
}

export interface ActorVerifierOptions {
  /** The instance's public key, as `postern openapi key` prints it. */
  publicKey: JWK;
  /** This API's `baseUrl` in the instance's config. */
  audience: string;
}

/**
 * Returns the check of one request. It resolves with the person who made it and the id of their operation in the
 * journal, and rejects unless the assertion was signed by the instance, in the last minute, for this very method and path.
 */
export function createActorVerifier({ publicKey, audience }: ActorVerifierOptions) {
  const keys = createLocalJWKSet({ keys: [publicKey] });
  const options = {
    algorithms: ['EdDSA'],
    typ: TYPE,
    audience: audienceOf(audience),
    maxTokenAge: LIFETIME_SECONDS,
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  };
  return async (
    assertion: string | string[] | undefined,
    { method, path }: ActorRequest,
  ): Promise<Actor & { operationId: string }> => {
    const {
      sub: id,
      name,
      role,
      jti: operationId,
      htm,
      htu,
    } = Claims.parse((await jwtVerify(String(assertion), keys, options)).payload);
    if (htm !== method || htu !== path.replace(/\?.*/s, ''))
      throw new Error('The assertion was made for another request.');
    return { id, name, role, operationId };
  };
}
