import type { FastifyReply, FastifyRequest } from 'fastify';
import { EncryptJWT, jwtDecrypt } from 'jose';
import { Cookie } from '../pages/cookies.ts';

/** How long a person may take at an issuer, or over choosing a username. */
const STEP_SECONDS = 15 * 60;

/** A step of a sign-in that the browser holds but cannot read or change. A stranger's attempt thus stores nothing. */
export class SealedCookie<Value> {
  readonly #name: string;
  readonly #cookie: Cookie;
  readonly #key: Uint8Array;

  constructor(name: string, siteUrl: () => string, key: Uint8Array) {
    this.#name = name;
    this.#cookie = new Cookie(name, siteUrl);
    this.#key = key;
  }

  async write(reply: FastifyReply, value: Value): Promise<void> {
    const sealed = await new EncryptJWT({ value })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setAudience(this.#name)
      .setExpirationTime(`${STEP_SECONDS}s`)
      .encrypt(this.#key);
    this.#cookie.write(reply, sealed, STEP_SECONDS);
  }

  read(request: FastifyRequest): Promise<Value | undefined> {
    const expected = { audience: this.#name, keyManagementAlgorithms: ['dir'] };
    return jwtDecrypt<{ value: Value }>(this.#cookie.read(request) ?? '', this.#key, expected).then(
      ({ payload }) => payload.value,
      () => undefined,
    );
  }

  clear(reply: FastifyReply): void {
    this.#cookie.clear(reply);
  }
}
