import type { JWK } from 'jose';
import { LRUCache } from 'lru-cache';
import { type AgentRefusal, type Proof, PROTOCOL_VERSION } from '../../contracts/frames.ts';
import { isSignedBy, MAX_PROOF_LENGTH, readProof } from '../../relay/proof.ts';
import { bearerOf } from '../auth/bearers.ts';
import { Recent } from '../auth/recent.ts';
import type { Instance } from '../store/instances.ts';
import type { GatewayStore } from '../store/store.ts';

export interface Proven {
  proof: Proof;
  instance: Instance;
}

const UNKNOWN_KEY: AgentRefusal = {
  refused:
    'The gateway does not know this instance by this key: it was removed, or joined again elsewhere. ' +
    'Get a link from "postern gateway instance rejoin" and run "postern agent join" with it.',
};

export function challenge(epoch: number): AgentRefusal {
  return { refused: 'Sign the current epoch.', epoch };
}

/** Checks that a request comes from the holder of an instance's key. */
export class Proofs {
  readonly #store: GatewayStore;
  readonly #senders = new Recent((token) => this.#check(token, 'postern:send'));
  /** An agent sends one proof for as long as its channel lasts. This is the key that each was found to be signed by. */
  readonly #signers = new LRUCache<string, string>({ max: 20_000 });

  constructor(store: GatewayStore) {
    this.#store = store;
  }

  toConnect(authorization: string | undefined): Promise<Proven | AgentRefusal> {
    return this.#check(bearerOf(authorization) ?? '', 'postern:connect');
  }

  toSend(authorization: string | undefined): Promise<Proven | AgentRefusal> {
    return this.#senders.get((bearerOf(authorization) ?? '').slice(0, MAX_PROOF_LENGTH));
  }

  async #isSigned(token: string, { aud }: Proof, key: JWK): Promise<boolean> {
    if (key.x !== undefined && this.#signers.get(token) === key.x) return true;
    const signed = await isSignedBy(token, key);
    if (signed && aud === 'postern:send') this.#signers.set(token, key.x);
    return signed;
  }

  async #check(token: string, purpose: Proof['aud']): Promise<Proven | AgentRefusal> {
    const proof = readProof(token);
    const instance = proof?.aud === purpose ? await this.#store.instances.byId(proof.sub) : undefined;
    if (!proof || !instance?.publicKey || !(await this.#isSigned(token, proof, instance.publicKey))) return UNKNOWN_KEY;
    if (proof.version !== PROTOCOL_VERSION) {
      const older = proof.version < PROTOCOL_VERSION ? 'agent' : 'gateway';
      return {
        refused: `The agent speaks version ${proof.version}, the gateway ${PROTOCOL_VERSION}. Upgrade the ${older}.`,
      };
    }
    return proof.epoch === instance.epoch ? { proof, instance } : challenge(instance.epoch);
  }
}
