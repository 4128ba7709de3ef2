import { randomBytes } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Account, Directory } from '../../../contracts/directory.ts';
import type { GatewayConfig } from '../../../contracts/gateway-config.ts';
import { Cookie } from '../pages/cookies.ts';
import type { Artifacts } from '../store.ts';

/** Use does not extend it. Grants that were made in a session outlive it. */
const SESSION_MS = 12 * 3_600_000;
const KIND = 'browserSession';
/** A session's console grant is kept apart, under the same id, so that only one can ever be tied to it. */
const GRANT_KIND = 'browserSessionGrant';

export type SignInConfig = Pick<GatewayConfig, 'issuers' | 'passwords' | 'usePolicy'>;

export interface Session {
  account: Account;
  /** In milliseconds since the epoch, like `notAfter`. */
  signedInAt: number;
  /** Set after a federated sign-in: no grant may outlive it. */
  notAfter?: number;
  endsAt: number;
  /** The grant under which this browser uses the web console. Each ends with the other. */
  consoleGrant?: string | undefined;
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

function endOf({ signedInAt, vouching }: Stored): number {
  return Math.floor(Math.min(signedInAt + SESSION_MS, vouching?.notAfter ?? Infinity));
}

function secondsLeft(stored: Stored): number {
  return (endOf(stored) - Date.now()) / 1000;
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
    const { artifacts, directory } = this.#parts;
    const id = this.#cookie.read(request);
    const stored = id ? await artifacts.get<Stored>(KIND, id) : undefined;
    if (!id || !stored || !this.#wayInIsOpen(stored)) return undefined;
    const { accountId, generation, signedInAt, vouching } = stored;
    const account = await directory.account({ accountId });
    if (account?.generation !== generation) return undefined;
    const consoleGrant = await artifacts.get<string>(GRANT_KIND, id);
    // A browser whose console was signed out or revoked must not go on to let clients in.
    if (consoleGrant && !(await directory.grantStands({ grantId: consoleGrant }))) return undefined;
    return {
      account,
      signedInAt,
      endsAt: endOf(stored),
      consoleGrant,
      ...(vouching && { notAfter: vouching.notAfter }),
    };
  }

  /** Always under a new id, so an id that was known before the sign-in is worth nothing after it. */
  async start(reply: FastifyReply, account: Account, vouching?: Vouching): Promise<void> {
    await this.#forget(reply.request);
    const id = randomBytes(32).toString('base64url');
    const stored: Stored = { accountId: account.id, generation: account.generation, signedInAt: Date.now(), vouching };
    await this.#parts.artifacts.put(KIND, id, stored, secondsLeft(stored));
    this.#cookie.write(reply, id, Math.ceil(secondsLeft(stored)));
  }

  /** False if another tab was first, or the session has just ended. */
  async tieConsoleGrant(request: FastifyRequest, { endsAt }: Session, grantId: string): Promise<boolean> {
    const { artifacts } = this.#parts;
    const id = this.#cookie.read(request) ?? '';
    const first = await artifacts.add(GRANT_KIND, id, grantId, (endsAt - Date.now()) / 1000);
    return first && (await artifacts.get(KIND, id)) !== undefined;
  }

  async end(reply: FastifyReply): Promise<void> {
    await this.#forget(reply.request);
    this.#cookie.clear(reply);
  }

  async #forget(request: FastifyRequest): Promise<void> {
    const id = this.#cookie.read(request);
    if (!id) return;
    const { artifacts, directory } = this.#parts;
    await artifacts.delete(KIND, id);
    const grantId = await artifacts.take<string>(GRANT_KIND, id);
    if (grantId) await directory.revokeGrant({ grantId });
  }

  #wayInIsOpen({ vouching }: Stored): boolean {
    const { issuers, passwords } = this.#parts.config;
    return vouching ? issuers.some(({ issuer }) => issuer === vouching.issuer) : passwords;
  }
}
