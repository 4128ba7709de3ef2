import { type Question, RPC_ERRORS, RpcError } from '../../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import type { Answer, Call } from '../source.ts';
import type { Wire, WireListener } from './wire.ts';

/** After a cancel, a write's server gets this long to say how the write ended after all. */
const CANCEL_GRACE_MS = 1500;

/** The server's answer, or why there will be none. */
export type Response = Answer | { lost: 'closed' | 'cancelled' | 'oversized' | 'timeout' };

export interface ConnectionHandlers {
  /** `calls` are those in flight, newest first: in the 2025 era a server does not say which one it speaks of. */
  onQuestion(question: Question, calls: Call[]): Promise<Answer>;
  onNotification(method: string, params: JsonObject, calls: Call[]): void;
  onClose(cause: string): void;
}

interface Pending {
  call: Call | undefined;
  settle: (response: Response) => void;
}

/** JSON-RPC with one server. Payloads pass through as they are: checking them is for whoever knows what they mean. */
export class Connection {
  /** Why the connection ended, once it has. */
  closed: string | undefined;
  readonly #wire: Wire;
  readonly #handlers: ConnectionHandlers;
  readonly #pending = new Map<unknown, Pending>();
  #nextId = 1;

  constructor(openWire: (listener: WireListener) => Wire, handlers: ConnectionHandlers) {
    this.#handlers = handlers;
    this.#wire = openWire({
      onMessage: (message) => this.#receive(message),
      onOversized: (id) => this.#oversized(id),
      onClose: (cause) => {
        this.closed = cause;
        handlers.onClose(cause);
        for (const { settle } of this.#pending.values()) settle({ lost: 'closed' });
      },
    });
  }

  /** Sends a request on behalf of `call`, which gets its progress and can cancel it, or else one that may time out. */
  request(
    method: string,
    params: JsonObject,
    { call, timeoutMs }: { call?: Call; timeoutMs?: number },
  ): Promise<Response> {
    if (this.closed !== undefined) return Promise.resolve({ lost: 'closed' });
    const id = this.#nextId++;
    return new Promise((resolve) => {
      const settle = (response: Response): void => {
        clearTimeout(timer);
        stopListening?.();
        this.#pending.delete(id);
        resolve(response);
      };
      let timer = timeoutMs === undefined ? undefined : setTimeout(settle, timeoutMs, { lost: 'timeout' });
      const stopListening = call?.onCancel(() => {
        this.notify('notifications/cancelled', { requestId: id, reason: 'The caller cancelled.' });
        clearTimeout(timer);
        timer = setTimeout(settle, call.writes ? CANCEL_GRACE_MS : 0, { lost: 'cancelled' });
      });
      this.#pending.set(id, { call, settle });
      const _meta = call && { ...(isJsonObject(params._meta) && params._meta), progressToken: id };
      this.#wire.send({ jsonrpc: '2.0', id, method, params: _meta ? { ...params, _meta } : params });
    });
  }

  notify(method: string, params?: JsonObject): void {
    if (this.closed === undefined) this.#wire.send({ jsonrpc: '2.0', method, params });
  }

  close(): Promise<void> {
    return this.#wire.close();
  }

  #receive(message: JsonObject): void {
    const { id, method } = message;
    if (typeof method !== 'string') return this.#pending.get(id)?.settle(answerIn(message));
    const params = isJsonObject(message.params) ? message.params : undefined;
    if (id !== undefined) return void this.#answer(id, { method, params });
    if (method !== 'notifications/progress') return this.#handlers.onNotification(method, params ?? {}, this.#calls());
    const { progressToken, progress, total, message: text } = params ?? {};
    if (typeof progress !== 'number') return;
    this.#pending.get(progressToken)?.call?.progress({
      progress,
      total: typeof total === 'number' ? total : undefined,
      message: typeof text === 'string' ? text : undefined,
    });
  }

  async #answer(id: unknown, question: Question): Promise<void> {
    const answer =
      question.method === 'ping' ? { result: {} } : await this.#handlers.onQuestion(question, this.#calls());
    if (this.closed === undefined) this.#wire.send({ jsonrpc: '2.0', id, ...answer });
  }

  /** Without an id the dropped message may have been the answer to any request, so none can go on waiting for it. */
  #oversized(id: string | number | undefined): void {
    const affected = id === undefined ? this.#pending.values() : [this.#pending.get(id)];
    for (const pending of affected) pending?.settle({ lost: 'oversized' });
  }

  #calls(): Call[] {
    return [...this.#pending.values()].flatMap(({ call }) => call ?? []).toReversed();
  }
}

function answerIn({ result, error }: JsonObject): Answer {
  if (isJsonObject(result)) return { result };
  return {
    error: RpcError.safeParse(error).data ?? {
      code: RPC_ERRORS.internal,
      message: 'The server sent a malformed response.',
    },
  };
}
