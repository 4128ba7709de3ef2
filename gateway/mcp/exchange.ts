import type { JSONRPCMessage, RequestId, ServerContext } from '@modelcontextprotocol/server';
import { type CallEvent, type ClientContext, CONTROL, type Outcome } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import type { InstancePort, PortCall } from './port.ts';
import { questionRequest } from './questions.ts';

/** A client as one of its requests shows it. */
export interface Peer {
  port: InstancePort;
  era: 'legacy' | 'modern';
  client: Pick<ClientContext, 'session' | 'capabilities' | 'logLevel' | 'idempotencyKey'>;
}

/** Where the messages that belong to one request go. */
export interface Sink {
  /** A notification, or a question to the client. */
  send(message: JSONRPCMessage): void;
  /** Called once, with the response, or with nothing when the client has cancelled the request. */
  finish(response?: JSONRPCMessage): void;
}

export interface Relayed {
  /** The id to quote: the call's, or that of the operation which it continues. */
  id: string;
  outcome: Outcome;
}

export type ExchangeOf = (context: ServerContext) => Exchange;

/** One request of a client, from its arrival to its response. */
export class Exchange {
  readonly peer: Peer;
  readonly requestId: RequestId;
  readonly #sink: Sink;
  #call: PortCall | undefined;
  #over = false;

  constructor(peer: Peer, requestId: RequestId, sink: Sink) {
    this.peer = peer;
    this.requestId = requestId;
    this.#sink = sink;
  }

  /** Sends the request on to the instance, and passes what happens meanwhile to the client. */
  async relay(method: string, params: JsonObject): Promise<Relayed> {
    if (this.#over) return { id: '', outcome: { status: 'withdrawn' } };
    const { port, era, client } = this.peer;
    const progressToken = isJsonObject(params._meta) ? params._meta.progressToken : undefined;
    const context = { ...client, requestId: this.requestId, takesRequests: era === 'legacy' };
    const call = port.call({ method, params, client: context }, (event) => this.#pass(event, progressToken));
    this.#call = call;
    const outcome = await call.outcome;
    this.#call = undefined;
    if (outcome.status === 'withdrawn') this.finish();
    return { id: typeof params.requestState === 'string' ? params.requestState : call.id, outcome };
  }

  send(message: JSONRPCMessage): void {
    if (!this.#over) this.#sink.send(message);
  }

  finish(response?: JSONRPCMessage): void {
    if (this.#over) return;
    this.#over = true;
    this.#sink.finish(response);
  }

  /** The client no longer wants this request, so the work stops. */
  withdraw(): void {
    this.#control(CONTROL.withdraw);
    this.detach();
  }

  /** Nobody is left to take the response. The work goes on. */
  detach(): void {
    this.#call?.abandon();
    this.finish();
  }

  /** Asks the instance to answer now, with a handle if the work is not done. */
  handOff(): void {
    this.#control(CONTROL.handOff);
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
