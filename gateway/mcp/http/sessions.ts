import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';

export interface Session {
  nonce: string;
  directorId: string;
  instanceId: string;
  revision: string;
  client: string;
  capabilities: JsonObject;
}

/** The capabilities that decide which questions a client can be asked. No others are kept, so an id stays short. */
const KEPT_CAPABILITIES = { elicitation: ['form', 'url'], sampling: ['tools', 'context'], roots: [] };

function keptCapabilities(declared: JsonObject): JsonObject {
  const kept = Object.entries(KEPT_CAPABILITIES).flatMap(([name, members]) => {
    const capability = declared[name];
    if (!isJsonObject(capability)) return [];
    return [[name, Object.fromEntries(members.filter((member) => member in capability).map((member) => [member, {}]))]];
  });
  return Object.fromEntries(kept) as JsonObject;
}

/** A session id holds the whole session under a signature, so any replica can serve it, before and after a restart. */
export class Sessions {
  readonly #key: Buffer;
  readonly #read = new LRUCache<string, Session>({ max: 20_000 });

  constructor(key: Buffer) {
    this.#key = key;
  }

  mint(session: Omit<Session, 'nonce'>): string {
    const nonce = randomBytes(12).toString('base64url');
    const whole: Session = { ...session, nonce, capabilities: keptCapabilities(session.capabilities) };
    return this.#sign(Buffer.from(JSON.stringify(whole)).toString('base64url'));
  }

  /** The session, if this gateway made it for this Director at this instance. */
  open(id: string, directorId: string, instanceId: string): Session | undefined {
    const session = this.#read.get(id) ?? this.#verify(id);
    return session?.directorId === directorId && session.instanceId === instanceId ? session : undefined;
  }

  #sign(payload: string): string {
    return `${payload}.${createHmac('sha256', this.#key).update(payload).digest('base64url')}`;
  }

  #verify(id: string): Session | undefined {
    const [payload = ''] = id.split('.', 1);
    const [given, expected] = [Buffer.from(id), Buffer.from(this.#sign(payload))];
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
    const session = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Session;
    this.#read.set(id, session);
    return session;
  }
}
