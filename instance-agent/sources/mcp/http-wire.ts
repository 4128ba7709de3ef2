import {
  type FetchLike,
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { type Dispatcher, fetch, type RequestInit } from 'undici';
import { unmark } from '../../../contracts/exact-json.ts';
import { describeError } from '../../../contracts/failure.ts';
import { idAtEdge } from '../../../contracts/json-text.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import { traceIn } from '../../../contracts/trace.ts';
import { neverConnected } from '../../../relay/http-client.ts';
import type { Loss, Wire, WireListener } from './wire.ts';

/** How long a server gets to hear that its session is over. */
const GOODBYE_MS = 1000;

/** With these statuses an endpoint says that it is not Streamable HTTP. It may be the older HTTP+SSE. */
const NOT_STREAMABLE = new Set([400, 404, 405]);

/**
 * With these a server turns a request away before acting on it. Others, such as a proxy's 408 or 499, or a 409 or 424
 * from the work itself, may follow an effect.
 */
const TURNED_AWAY = new Set([400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 426, 429, 431]);

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
  type?: 'http' | 'sse' | undefined;
}

/** A request that the server turned away, or never got. */
class Undelivered extends Error {
  readonly lost: Loss;
  readonly status: number | undefined;

  constructor(lost: Loss, message: string, status?: number) {
    super(message);
    this.lost = lost;
    this.status = status;
  }
}

/** Fails a body at the first message over the limit. In an SSE stream a blank line ends a message. */
function bounded(
  maxBytes: number,
  isStream: boolean,
  onOversized: () => void,
): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      const view = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      const end = !isStream ? -1 : Math.max(view.lastIndexOf('\n\n'), view.lastIndexOf('\r\n\r\n'));
      bytes = end === -1 ? bytes + chunk.length : chunk.length - end;
      if (bytes <= maxBytes) return controller.enqueue(chunk);
      onOversized();
      controller.error(new Error('A message was over the limit.'));
    },
  });
}

/** The SDK's transports do not say whether a failed request may have run, or bound what they read. This does both. */
function watchfulFetch(dispatcher: Dispatcher, maxBytes: number, listener: WireListener): FetchLike {
  return async (url, init = {}) => {
    const headers = new Headers(init.headers);
    const response = await fetch(url, {
      ...init,
      body: typeof init.body === 'string' ? unmark(init.body) : init.body,
      headers: [...headers],
      dispatcher,
    } as RequestInit).catch((error: unknown) => {
      throw neverConnected(error) ? new Undelivered('unsent', `It cannot be reached: ${describeError(error)}`) : error;
    });
    const { status } = response;
    // A 400 may hold a JSON-RPC error of the 2026 era, which the SDK reads.
    if (init.method === 'POST' && TURNED_AWAY.has(status) && !(status === 400 && headers.has('mcp-method'))) {
      await response.body?.cancel();
      const stale = headers.has('mcp-session-id') && (status === 404 || status === 400);
      throw new Undelivered(
        status === 401 ? 'unauthorized' : stale ? 'stale' : 'unsent',
        `It answered HTTP ${status}.`,
        status,
      );
    }
    const onOversized = (): void =>
      listener.onOversized(typeof init.body === 'string' ? idAtEdge(init.body.slice(0, 100), '') : undefined);
    const isStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    const body = (response.body as ReadableStream<Uint8Array> | null)?.pipeThrough(
      bounded(maxBytes, isStream, onOversized),
    );
    return new Response(body, { status, statusText: response.statusText, headers: [...response.headers] });
  };
}

/** Streamable HTTP, or the older HTTP+SSE where the config or the server says so. */
export function openHttpWire(
  endpoint: Endpoint,
  listener: WireListener,
  dispatcher: Dispatcher,
  maxBytes: number,
): Wire {
  const options = { fetch: watchfulFetch(dispatcher, maxBytes, listener), requestInit: { headers: endpoint.headers } };
  let closed = false;
  let transport: Transport;
  let started: Promise<void>;

  function open(type: Endpoint['type']): void {
    const url = new URL(endpoint.url);
    transport = type === 'sse' ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
    transport.onmessage = (message) => listener.onMessage(message);
    started = transport.start().then(
      () => {
        // In the older transport the stream is the session.
        transport.onerror = (error) => void (error instanceof SseError && end(`Its stream ended: ${error.message}`));
      },
      (error: unknown) => {
        throw new Undelivered(
          error instanceof SseError && error.code === 401 ? 'unauthorized' : 'unsent',
          describeError(error),
        );
      },
    );
  }

  async function end(cause: string): Promise<void> {
    if (closed) return;
    closed = true;
    listener.onClose(cause);
    await transport.close();
  }

  const send: Wire['send'] = (message, { signal, headers: mirrored } = {}) => {
    const headers = { ...mirrored, ...(isJsonObject(message.params) && traceIn(message.params._meta)) };
    const id = 'method' in message ? message.id : undefined;
    const onRequestStreamEnd = (): void => listener.onLoss(id, 'closed');
    started
      .then(() => transport.send(message as JSONRPCMessage, { requestSignal: signal, headers, onRequestStreamEnd }))
      .catch((error: unknown) => {
        if (signal?.aborted || closed) return;
        const { lost = 'closed', status = 0 } = error instanceof Undelivered ? error : {};
        if (
          message.method === 'initialize' &&
          NOT_STREAMABLE.has(status) &&
          !(transport instanceof SSEClientTransport)
        ) {
          open('sse');
          return send(message);
        }

        listener.onLoss(id, lost, describeError(error));
      });
  };

  open(endpoint.type);
  return {
    streamsRequests: endpoint.type !== 'sse',
    send,
    agreed: (revision) => transport.setProtocolVersion?.(revision),
    async close() {
      const timer = setTimeout(() => void end('It was closed.'), GOODBYE_MS);
      if (!closed && transport instanceof StreamableHTTPClientTransport)
        await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
      await end('It was closed.');
    },
  };
}
