import { randomBytes } from 'node:crypto';
import type { JWK } from 'jose';
import type { Dispatcher } from 'undici';
import { AgentRefusal, type Proof, PROTOCOL_VERSION } from '../../contracts/frames.ts';
import { get, type Get, post, type Post, type Posted } from '../http-client.ts';
import { signProof } from '../proof.ts';
import type { HttpPolicy } from '../redirects.ts';

/** Which gateway an agent has joined, as which instance, and the key that proves it. */
export interface Identity extends HttpPolicy {
  gatewayUrl: string;
  instanceId: string;
  privateKey: JWK;
  /** See `Proof`. Only what opens a channel needs it. */
  folder?: string;
}

/** The gateway's own refusal, as opposed to the error page of something in between. */
export function readRefusal(text: string): AgentRefusal | undefined {
  try {
    return AgentRefusal.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Signs an agent's requests to its gateway, for the epoch that it last learned. */
export class Credentials {
  readonly #dispatcher: Dispatcher;
  readonly #identity: Identity;
  readonly #boot = randomBytes(8).toString('hex');
  #epoch = 0;
  /** For the present epoch. An outage is met with the same proof again and again. */
  readonly #proofs = new Map<string, Promise<string>>();

  constructor(identity: Identity, dispatcher: Dispatcher) {
    this.#identity = identity;
    this.#dispatcher = dispatcher;
  }

  url(path: string): URL {
    return new URL(this.#identity.gatewayUrl + path);
  }

  learn(epoch: number): void {
    this.#epoch = epoch;
    this.#proofs.clear();
  }

  prove(aud: Proof['aud'], resuming = false): Promise<string> {
    const { instanceId: sub, privateKey, folder } = this.#identity;
    const proof = { sub, aud, epoch: this.#epoch, version: PROTOCOL_VERSION, boot: this.#boot, folder, resuming };
    const signed = this.#proofs.get(`${aud} ${resuming}`) ?? signProof(proof, privateKey);
    this.#proofs.set(`${aud} ${resuming}`, signed);
    return signed;
  }

  /** The proof for all but the opening of a channel. */
  sendProof(): Promise<string> {
    return this.prove('postern:send');
  }

  get(url: URL, request: Omit<Get, 'allowHttp'>): Promise<Dispatcher.ResponseData> {
    return get(this.#dispatcher, url, { ...request, allowHttp: this.#identity.allowHttp });
  }

  /** Posts with a proof, and once more if the gateway wants a newer epoch signed. */
  async post(url: URL, request: Omit<Post, 'bearer' | 'allowHttp'>): Promise<Posted> {
    const attempt = async (): Promise<Posted> =>
      post(this.#dispatcher, url, {
        ...request,
        allowHttp: this.#identity.allowHttp,
        bearer: await this.sendProof(),
      });
    const first = await attempt();
    const epoch = first.status === 401 ? readRefusal(first.text)?.epoch : undefined;
    if (epoch === undefined) return first;
    this.learn(epoch);
    return attempt();
  }
}
