import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { isJsonObject } from '../../../contracts/json.ts';
import { OUTCOME_META } from '../../../contracts/results.ts';
import { stringifyExact } from '../../../contracts/exact-json.ts';
import { SSE_HEADERS } from '../../../relay/hub/channel.ts';
import type { Sink } from '../exchange.ts';

/** A client that has left this much unread gets no more notifications until it catches up. */
const BACKLOG_BYTES = 4 * 1024 * 1024;

/** The errors that have a status of their own in the 2026 era. */
const MODERN_STATUSES = new Map<number, number>([
  [ProtocolErrorCode.MethodNotFound, 404],
  [ProtocolErrorCode.MissingRequiredClientCapability, 400],
]);

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  const text = stringifyExact(body);
  response.writeHead(status, {
    ...headers,
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
  });
  response.end(text);
}

/** The scope for want of which the instance refused a request, if it did. */
function missingScope(response: JSONRPCMessage): string | undefined {
  const outcome =
    'result' in response
      ? response.result._meta?.[OUTCOME_META]
      : 'error' in response
        ? response.error.data
        : undefined;
  return isJsonObject(outcome) && outcome.code === 'insufficient_scope' && typeof outcome.scope === 'string'
    ? outcome.scope
    : undefined;
}

export interface ResponseForm {
  /** How many requests the POST holds, and whether they came as an array. */
  requests: number;
  batch: boolean;
  modern: boolean;
  acceptsStream: boolean;
  stepUp?: ((scope: string) => string) | undefined;
  drops: { notification: number };
}

/** The response to one POST: plain JSON where that will do, an SSE stream once anything has to go ahead of the result. */
export class McpResponse implements Sink {
  readonly #response: ServerResponse;
  readonly #form: ResponseForm;
  readonly #gathered: JSONRPCMessage[] = [];
  #awaited: number;
  #streaming = false;

  constructor(response: ServerResponse, form: ResponseForm) {
    this.#response = response;
    this.#form = form;
    this.#awaited = form.requests;
  }

  send(message: JSONRPCMessage): void {
    const droppable = !('id' in message) && this.#response.writableLength > BACKLOG_BYTES;
    if (droppable) this.#form.drops.notification++;
    else if (this.#stream()) this.#event(message);
  }

  finish(message?: JSONRPCMessage): void {
    if (message && this.#streaming) this.#event(message);
    else if (message) this.#gathered.push(message);
    if (--this.#awaited === 0) this.#end();
  }

  /** Keeps clients and proxies from taking a quiet call for a dead one. */
  keepAlive(): void {
    if (this.#stream()) this.#response.write(': waiting\n\n');
  }

  #end(): void {
    if (this.#response.writableEnded) return;
    const [first] = this.#gathered;
    if (this.#streaming || !first) {
      if (!this.#stream()) this.#response.writeHead(202);
      this.#response.end();
      return;
    }
    const { stepUp, batch } = this.#form;
    const scope = stepUp && !batch ? missingScope(first) : undefined;
    if (stepUp && scope) return sendJson(this.#response, 403, first, { 'www-authenticate': stepUp(scope) });
    const status = this.#form.modern && 'error' in first ? MODERN_STATUSES.get(first.error.code) : undefined;
    sendJson(this.#response, status ?? 200, this.#form.batch ? this.#gathered : first);
  }

  #stream(): boolean {
    if (!this.#form.acceptsStream || this.#response.writableEnded) return false;
    if (!this.#streaming) {
      this.#streaming = true;
      this.#response.writeHead(200, SSE_HEADERS);
      for (const message of this.#gathered.splice(0)) this.#event(message);
    }
    return true;
  }

  #event(message: JSONRPCMessage): void {
    if (!this.#response.writableEnded) this.#response.write(`event: message\ndata: ${stringifyExact(message)}\n\n`);
  }
}
