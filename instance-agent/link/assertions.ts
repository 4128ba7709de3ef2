import { createLocalJWKSet, decodeProtectedHeader, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import { ASSERTION_SECONDS, ASSERTION_TYPE, AssertionClaims, type KeySet } from '../../contracts/assertion.ts';
import { type AgentRequest, calledName } from '../../contracts/calls.ts';
import { describeError } from '../../contracts/failure.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Authority } from '../pipeline/pipeline.ts';

/** How far the clocks of two replicas may differ. */
const CLOCK_TOLERANCE_SECONDS = 5;

/** The gateway is asked for its keys at most this often, however many unknown ones turn up. */
const REFETCH_MS = 1000;

interface Verified {
  claims: AssertionClaims;
  authority: Authority;
  expiresAtMs: number;
}

export interface VerifierOptions {
  instanceId: string;
  /** The time by the gateway's clock. */
  now: () => number;
  fetchKeys: () => Promise<KeySet>;
}

/** Checks what the gateway says of a caller. One assertion serves many calls, and its signature is checked once. */
export class AssertionVerifier {
  readonly #options: VerifierOptions;
  readonly #verified = new LRUCache<string, Promise<Verified>>({ max: 4096 });
  #keys: KeySet = { keys: [] };
  #refetch: { at: number; done: Promise<void> } | undefined;

  constructor(options: VerifierOptions) {
    this.#options = options;
  }

  trust(keys: KeySet): void {
    this.#keys = keys;
    this.#verified.clear();
  }

  async authorityOf(assertion: string, request: AgentRequest): Promise<Authority | Refusal> {
    let verifying = this.#verified.get(assertion);
    if (!verifying) this.#verified.set(assertion, (verifying = this.#verify(assertion)));
    try {
      const { claims, authority, expiresAtMs } = await verifying;
      if (expiresAtMs <= this.#options.now()) throw new Error('it has expired');
      if (claims.method !== request.method || claims.name !== calledName(request))
        throw new Error('it is for another call');
      return authority;
    } catch (error) {
      this.#verified.delete(assertion);
      return refuse(
        'assertion_invalid',
        `The instance does not accept the gateway's assertion: ${describeError(error)}.`,
      );
    }
  }

  async #verify(assertion: string): Promise<Verified> {
    const { kid } = decodeProtectedHeader(assertion);
    if (!this.#keys.keys.some((key) => key.kid === kid)) await this.#catchUp();
    const { payload } = await jwtVerify(assertion, createLocalJWKSet(this.#keys), {
      algorithms: ['EdDSA'],
      typ: ASSERTION_TYPE,
      audience: this.#options.instanceId,
      requiredClaims: ['exp'],
      maxTokenAge: ASSERTION_SECONDS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: new Date(this.#options.now()),
    });
    const claims = AssertionClaims.parse(payload);
    const { sub: accountId, scopes, grant, via: kind, client } = claims;
    if ((kind === 'admin') !== (claims.admin !== undefined)) throw new Error('its "via" and "admin" disagree');
    const admin = claims.admin && { accountId, ...claims.admin };
    const expiresAtMs = Math.min(payload.exp ?? 0, (payload.iat ?? 0) + ASSERTION_SECONDS) * 1000;
    return {
      claims,
      authority: { accountId, scopes, grant, admin, via: client ? { kind, client } : { kind } },
      expiresAtMs,
    };
  }

  #catchUp(): Promise<void> {
    const at = performance.now();
    if (!this.#refetch || at - this.#refetch.at > REFETCH_MS) {
      this.#refetch = { at, done: this.#options.fetchKeys().then((keys) => this.trust(keys)) };
    }
    return this.#refetch.done;
  }
}
