import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolError,
  Server,
  type ServerContext,
  type Transport,
} from '@modelcontextprotocol/server';
import type { Logger } from 'pino';
import { CONTROL, RPC_ERRORS, type RpcError } from '../../contracts/calls.ts';
import { MODERN_REVISION } from '../../contracts/revisions.ts';
import { type CallMeter, type CallWatch, watchCalls } from './call-watch.ts';
import { Exchange, type Peer, type Sink, tell } from './exchange.ts';
import { CAPABILITIES, installHandlers, LEGACY_REVISIONS, SERVER_INFO } from './handlers.ts';
import { listen } from './listener.ts';
import { answerOf } from './questions.ts';
import { callTool } from './tool-calls.ts';

/** An SDK server that speaks one era from the start, with no handshake of its own. */
class EraServer extends Server {
  constructor(era: Peer['era']) {
    const supportedProtocolVersions = era === 'modern' ? [MODERN_REVISION] : LEGACY_REVISIONS;
    super(SERVER_INFO, { capabilities: CAPABILITIES[era], supportedProtocolVersions });
    this._negotiatedProtocolVersion = supportedProtocolVersions[0];
  }
}

/**
 * Speaks MCP to clients of either era, over any transport, and turns their requests into era-free calls.
 *
 * It keeps nothing between requests, so any replica can serve any session. All clients of an era share one SDK server:
 * each request gets an id of ours on the way in, and the client's own on the way out.
 */
export class McpFront {
  readonly #open = new Map<unknown, Exchange>();
  readonly #transports = { legacy: this.#transport(), modern: this.#transport() };
  readonly #servers = { legacy: new EraServer('legacy'), modern: new EraServer('modern') };
  readonly #log: Logger;
  readonly #watch: CallWatch;
  #nextId = 1;

  private constructor(log: Logger, meter?: CallMeter) {
    this.#watch = watchCalls(log, meter);
    this.#log = log;
  }

  static async start(log: Logger, meter?: CallMeter): Promise<McpFront> {
    const front = new McpFront(log, meter);
    for (const era of ['legacy', 'modern'] as const) {
      const server = front.#servers[era];
      server.onerror = (error) => log.warn({ err: error }, 'An MCP message could not be handled');
      installHandlers(server, era, (context) => front.#exchangeOf(context));
      await server.connect(front.#transports[era]);
    }
    return front;
  }

  /** Serves a request that the transport has found well-formed. */
  serve(request: JSONRPCRequest, peer: Peer, sink: Sink): Exchange {
    const exchange = new Exchange(peer, request.id, sink, request.method === 'subscriptions/listen', this.#watch);
    if (request.method === 'tools/call') {
      callTool(exchange, request, this.#servers[peer.era]).then(
        (result) => exchange.finish({ jsonrpc: '2.0', id: request.id, result }),
        (error: unknown) => exchange.finish({ jsonrpc: '2.0', id: request.id, error: this.#rpcError(error, exchange) }),
      );
    } else {
      const id = this.#nextId++;
      this.#open.set(id, exchange);
      this.#transports[peer.era].onmessage?.({ ...request, id });
    }
    return exchange;
  }

  /** Tells a client of the 2025 era of changes, until the exchange is withdrawn. */
  listen(peer: Peer, sink: Sink): Exchange {
    const exchange = new Exchange(peer, 0, sink, true);
    listen(exchange).catch(() => exchange.withdraw());
    return exchange;
  }

  /** Takes a message that has no response: a notification, or the answer to a question. */
  accept(message: Exclude<JSONRPCMessage, JSONRPCRequest>, peer: Peer): void {
    if (!('method' in message)) {
      const answer = answerOf(message);
      if (answer) tell(peer, CONTROL.answer, answer);
    } else if (message.method === 'notifications/cancelled' && peer.client.session !== undefined) {
      tell(peer, CONTROL.withdraw, { requestId: message.params?.requestId });
    }
  }

  #rpcError(error: unknown, { callId }: Exchange): RpcError {
    if (error instanceof ProtocolError) return { code: error.code, message: error.message, data: error.data };
    this.#log.error({ err: error, callId }, 'A tool call could not be relayed');
    return { code: RPC_ERRORS.internal, message: 'The gateway could not relay the call.' };
  }

  #exchangeOf({ mcpReq }: ServerContext): Exchange {
    const exchange = this.#open.get(mcpReq.id);
    if (!exchange) throw new Error('A request was handled after its response.');
    return exchange;
  }

  /** The SDK only ever sends responses here: everything else reaches a client through its exchange. */
  #transport(): Transport {
    const send = (response: JSONRPCMessage): Promise<void> => {
      const id = 'id' in response ? response.id : undefined;
      const exchange = this.#open.get(id);
      this.#open.delete(id);
      exchange?.finish({ ...response, id: exchange.requestId });
      return Promise.resolve();
    };
    return { send, start: () => Promise.resolve(), close: () => Promise.resolve() };
  }
}
