import { randomBytes } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Account, Directory } from '../../../contracts/directory.ts';
import type { GatewayConfig } from '../../../contracts/gateway-config.ts';
import { Cookie } from '../pages/cookies.ts';
import type { Artifacts } from '../store.ts';

/** Use does not extend it. Grants that were made in a session outlive it. */
const SESSION_MS = 12 * 3_600_000;
const KIND = 'browserSession';

export type SignInConfig = Pick<GatewayConfig, 'issuers' | 'passwords' | 'usePolicy'>;

export interface Session {
  account: Account;
  /** In milliseconds since the epoch, like `notAfter`. */
  signedInAt: number;
  /** Set after a federated sign-in: no grant may outlive it. */
  notAfter?: number;
}

/** An issuer's word for someone, and when it runs out. */
export interface Vouching {
  issuer: string;
  notAfter: number;
}

interface Stored {
  accountId: string;
  generation: number;
  signedInAt: number;
  vouching?: Vouching | undefined;
}

interface Parts {
  directory: Directory;
  artifacts: Artifacts;
  config: SignInConfig;
  brokerUrl: () => string;
}

/** Who is signed in to a browser. The cookie is a random id, of which the store keeps a digest. */
export class BrowserSessions {
  readonly #parts: Parts;
  readonly #cookie: Cookie;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#cookie = new Cookie('postern-session', parts.brokerUrl);
  }

  /** Asks the directory every time, so a change of generation bites at once. The use policy is the caller's concern. */
  async find(request: FastifyRequest): Promise<Session | undefined> {
    const id = this.#cookie.read(request);
    const stored = id ? await this.#parts.artifacts.get<Stored>(KIND, id) : undefined;
    if (!stored || !this.#wayInIsOpen(stored)) return undefined;
    const { accountId, generation, signedInAt, vouching } = stored;
    const account = await this.#parts.directory.account({ accountId });
    if (account?.generation !== generation) return undefined;
    return { account, signedInAt, ...(vouching && { notAfter: vouching.notAfter }) };
  }

  /** Always under a new id, so an id that was known before the sign-in is worth nothing after it. */
  async start(reply: FastifyReply, account: Account, vouching?: Vouching): Promise<void> {
    await this.#forget(reply.request);
    const id = randomBytes(32).toString('base64url');
    const signedInAt = Date.now();
    const seconds = Math.min(SESSION_MS, (vouching?.notAfter ?? Infinity) - signedInAt) / 1000;
    const stored: Stored = { accountId: account.id, generation: account.generation, signedInAt, vouching };
    await this.#parts.artifacts.put(KIND, id, stored, seconds);
    this.#cookie.write(reply, id, Math.ceil(seconds));
  }

  async end(reply: FastifyReply): Promise<void> {
    await this.#forget(reply.request);
    this.#cookie.clear(reply);
  }

  async #forget(request: FastifyRequest): Promise<void> {
    const id = this.#cookie.read(request);
    if (id) await this.#parts.artifacts.delete(KIND, id);
  }

  #wayInIsOpen({ vouching }: Stored): boolean {
    const { issuers, passwords } = this.#parts.config;
    return vouching ? issuers.some(({ issuer }) => issuer === vouching.issuer) : passwords;
  }
}
