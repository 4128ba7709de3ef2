import type { JSONRPCMessage, RequestId, ServerContext } from '@modelcontextprotocol/server';
import { type CallEvent, type ClientContext, CONTROL, type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { doubt, type Refusal } from '../../contracts/refusals.ts';
import { type Trace, withTrace } from '../../contracts/trace.ts';
import type { CallWatch } from './call-watch.ts';
import type { InstancePort, PortCall } from './port.ts';
import { questionRequest } from './questions.ts';

/** A client as one of its requests shows it. */
export interface Peer {
  port: InstancePort;
  era: 'legacy' | 'modern';
  client: Pick<ClientContext, 'session' | 'capabilities' | 'logLevel' | 'idempotencyKey'>;
  /** From the transport's headers. */
  trace?: Trace | undefined;
}

/** Where the messages that belong to one request go. */
export interface Sink {
  /** A notification, or a question to the client. */
  send(message: JSONRPCMessage): void;
  /** Called once, with the response, or with nothing when the client has cancelled the request. */
  finish(response?: JSONRPCMessage): void;
}

export interface Relayed {
  /** Differs from `id` when the request continues an earlier one. */
  callId: string;
  /** The id to quote: the call's, or that of the operation which it continues. */
  id: string;
  outcome: Outcome;
}

export type ExchangeOf = (context: ServerContext) => Exchange;

const WITHDRAWN: Outcome = { status: 'withdrawn' };
const UNRELAYED: Outcome = { status: 'error', error: { code: RPC_ERRORS.internal, message: 'It was not relayed.' } };

/** One request of a client, from its arrival to its response. */
export class Exchange {
  readonly peer: Peer;
  readonly requestId: RequestId;
  /** It only waits for changes, so there is no work to hand off. */
  readonly listening: boolean;
  readonly #sink: Sink;
  readonly #watch: CallWatch | undefined;
  #call: PortCall | undefined;
  #over = false;
  #verdict: Outcome | undefined;

  constructor(peer: Peer, requestId: RequestId, sink: Sink, listening: boolean, watch?: CallWatch) {
    this.#watch = listening ? undefined : watch;
    this.listening = listening;
    this.peer = peer;
    this.requestId = requestId;
    this.#sink = sink;
  }

  /** Of the call that has not been answered. */
  get callId(): string | undefined {
    return this.#call?.id;
  }

  get over(): boolean {
    return this.#over;
  }

  /** Sends the request on to the instance, and passes what happens meanwhile to the client. */
  async relay(method: string, params: JsonObject): Promise<Relayed> {
    if (this.#over) return { id: '', callId: '', outcome: WITHDRAWN };
    const { port, era, client, trace } = this.peer;
    const progressToken = isJsonObject(params._meta) ? params._meta.progressToken : undefined;
    // Spelled out, since adding to a spread costs V8 more than the rest of this method.
    const context: ClientContext = {
      session: client.session,
      capabilities: client.capabilities,
      logLevel: client.logLevel,
      idempotencyKey: client.idempotencyKey,
      requestId: this.listening ? undefined : this.requestId,
      takesRequests: era === 'legacy',
    };
    const request = { method, params: withTrace(params, trace), client: context };
    const call = port.call(request, (event) => this.#pass(event, progressToken));
    this.#call = call;
    const ended = this.#watch?.(call.id, request);
    let outcome = UNRELAYED;
    try {
      const delivered = await call.outcome;
      outcome = this.#verdict ?? (this.#over ? WITHDRAWN : delivered);
    } finally {
      ended?.(outcome);
    }
    this.#call = undefined;
    if (outcome.status === 'withdrawn') this.finish();
    return { id: typeof params.requestState === 'string' ? params.requestState : call.id, callId: call.id, outcome };
  }

  send(message: JSONRPCMessage): void {
    if (!this.#over && !this.#verdict) this.#sink.send(message);
  }

  finish(response?: JSONRPCMessage): void {
    if (this.#over) return;
    this.#over = true;
    this.#sink.finish(response);
  }

  /** The client no longer wants this request, so the work stops. */
  withdraw(): void {
    this.#control(CONTROL.withdraw);
    this.#call?.abandon();
    this.finish();
  }

  /**
   * The caller has lost the right to the response. The call has left, so this is no refusal, and no 401 either:
   * a client would sign in again and repeat it.
   */
  cutOff({ message }: Refusal): void {
    if (this.listening) return this.withdraw();
    if (this.#verdict) return;
    this.#verdict = doubt(
      'access_ended',
      `Your access ended while the call was running, and it was cancelled. ${message}`,
    );
    this.#control(CONTROL.withdraw);
    this.#call?.abandon();
  }

  /** Asks the instance to answer now, with a handle if the work is not done. */
  handOff(): void {
    if (this.listening) this.withdraw();
    else this.#control(CONTROL.handOff);
  }

  #control(method: string): void {
    if (this.#call) tell(this.peer, method, { callId: this.#call.id });
  }

  #pass(event: CallEvent, progressToken: unknown): void {
    if (event.kind === 'question') return this.send(questionRequest(event));
    const { method, params } = event;
    if (method !== 'notifications/progress') this.send({ jsonrpc: '2.0', method, params });
    else if (progressToken !== undefined) this.send({ jsonrpc: '2.0', method, params: { ...params, progressToken } });
  }
}

/** Tells the instance something to which the client expects no answer. */
export function tell({ port, client }: Peer, method: string, params: JsonObject): void {
  port.call({ method, params, client: { session: client.session } }).outcome.catch(() => {});
}
