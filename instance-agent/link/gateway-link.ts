import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Greeting } from '../../contracts/agent-asks.ts';
import { type Outcome, RemoteCall } from '../../contracts/calls.ts';
import { describeError } from '../../contracts/failure.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Manifest } from '../../contracts/manifest.ts';
import { doubt } from '../../contracts/refusals.ts';
import { AgentChannel } from '../../relay/agent/agent-channel.ts';
import type { Credentials } from '../../relay/agent/credentials.ts';
import type { IncomingCall } from '../../relay/callee.ts';
import type { History } from '../operations/lookup.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { type AskGateway, askOverChannel } from './ask.ts';
import { AssertionVerifier } from './assertions.ts';

const PUBLISH_RETRY_MS = 1000;

/** On shutdown, replies get this long to reach their callers. */
const LAST_REPLIES_MS = 1500;

export interface GatewayLinkOptions {
  instanceId: string;
  credentials: Credentials;
  pipeline: Pipeline;
  manifest: () => Manifest;
  history: History;
  limits: Limits;
  log: Logger;
}

/** Serves the calls that come from the gateway, and keeps it told of what the instance offers to whom. */
export class GatewayLink {
  readonly ask: AskGateway;
  /** Where clients reach this instance, once the gateway has said. */
  url = '';
  readonly #options: GatewayLinkOptions;
  readonly #channel: AgentChannel;
  readonly #verifier: AssertionVerifier;
  readonly #waiting: (() => void)[] = [];
  #stale = false;
  #publishing = false;

  constructor(options: GatewayLinkOptions) {
    const { instanceId, credentials, history, limits, log } = options;
    this.#options = options;
    this.#verifier = new AssertionVerifier({
      instanceId,
      now: () => this.#channel.now(),
      fetchKeys: () => this.ask('keys', {}),
    });
    this.#channel = new AgentChannel({
      credentials,
      answer: (call) => this.#answer(call),
      onHello: (hello) => {
        const { keys, url, soleSince } = Greeting.parse(hello.greeting);
        this.url = url;
        history.soleSince = soleSince;
        this.#verifier.trust(keys);
        void this.publish();
      },
      onRefused: () => (history.soleSince = Infinity),
      limits,
      log,
    });
    this.ask = askOverChannel(this.#channel);
  }

  get connected(): boolean {
    return this.#channel.connected;
  }

  /** Resolves once the gateway has the manifest as it is now, however long that takes. */
  publish(): Promise<void> {
    this.#stale = true;
    const published = new Promise<void>((resolve) => this.#waiting.push(resolve));
    if (!this.#publishing) void this.#publishUntilCurrent();
    return published;
  }

  close(): Promise<void> {
    return this.#channel.close(LAST_REPLIES_MS);
  }

  /** One at a time, so that an older manifest cannot overtake a newer one. A new channel starts it again. */
  async #publishUntilCurrent(): Promise<void> {
    this.#publishing = true;
    while (this.#stale && this.connected) {
      this.#stale = false;
      const covered = this.#waiting.length;
      try {
        await this.ask('publish', this.#options.manifest());
        for (const resolve of this.#waiting.splice(0, covered)) resolve();
      } catch (error) {
        this.#stale = true;
        if (!this.connected) break;
        this.#options.log.warn(`The catalogue was not published, trying again. ${describeError(error)}`);
        await sleep(PUBLISH_RETRY_MS, undefined, { ref: false });
      }
    }
    this.#publishing = false;
  }

  async #answer({ id, body, inherited, emit }: IncomingCall): Promise<Outcome> {
    const call = RemoteCall.safeParse(body);
    if (!call.success) return doubt('link_lost', 'The instance could not read the call.');
    const { assertion, request } = call.data;
    const authority = await this.#verifier.authorityOf(assertion, request);
    return this.#options.pipeline.handle({ id, authority, request, inherited, emit });
  }
}
