import { type Question, RPC_ERRORS, RpcError } from '../../../contracts/calls.ts';
import { InFlight } from '../../../contracts/in-flight.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import type { Answer, Call } from '../source.ts';
import type { Loss, Wire, WireListener } from './wire.ts';

/** After a cancel, a write's server gets this long to say how the write ended after all. */
export const CANCEL_GRACE_MS = 1500;

/** The server's answer, or why there will be none. */
export type Response = Answer | { lost: Loss; cause?: string | undefined };

export interface ConnectionHandlers {
  onQuestion(question: Question, id: unknown): Promise<Answer>;
  onNotification(method: string, params: JsonObject): void;
  onClose(cause: string): void;
}

export interface RequestOptions {
  /** The call that gets the request's progress and can cancel it. */
  call?: Call | undefined;
  timeoutMs?: number | undefined;
  /** Given for a request of the 2026 era, even if empty. */
  headers?: Record<string, string> | undefined;
}

interface Pending {
  call: Call | undefined;
  settle: (response: Response) => void;
}

/** JSON-RPC with one server. Payloads pass through as they are: checking them is for whoever knows what they mean. */
export class Connection {
  readonly wire: Wire;
  /** Why the connection ended, once it has. */
  closed: string | undefined;
  readonly #handlers: ConnectionHandlers;
  readonly #pending = new InFlight<unknown, Pending>();
  #nextId = 1;

  constructor(openWire: (listener: WireListener) => Wire, handlers: ConnectionHandlers) {
    this.#handlers = handlers;
    this.wire = openWire({
      onMessage: (message) => this.#receive(message),
      onLoss: (id, lost, cause) => this.#pending.get(id)?.settle({ lost, cause }),
      onOversized: (id) => {
        // Without an id it may have been the answer to any request, so none can go on waiting, or be said to have ended.
        if (id === undefined) this.#loseAll('It sent a message that was over the limit.');
        else this.#pending.get(id)?.settle({ lost: 'oversized' });
      },
      onClose: (cause) => {
        this.closed = cause;
        handlers.onClose(cause);
        this.#loseAll(cause);
      },
    });
  }

  /** The calls in flight, newest first. In the 2025 era a server does not say which one it speaks of. */
  get calls(): Call[] {
    return [...this.#pending.values()].flatMap(({ call }) => call ?? []).toReversed();
  }

  request(method: string, params: JsonObject, { call, timeoutMs, headers }: RequestOptions): Promise<Response> {
    if (this.closed !== undefined) return Promise.resolve({ lost: 'unsent', cause: this.closed });
    const id = this.#nextId++;
    const stream = headers && this.wire.streamsRequests ? new AbortController() : undefined;
    return new Promise((resolve) => {
      const settle = (response: Response): void => {
        clearTimeout(timer);
        stopListening?.();
        this.#pending.delete(id);
        if ('lost' in response) stream?.abort();
        resolve(response);
      };
      let timer = timeoutMs === undefined ? undefined : setTimeout(settle, timeoutMs, { lost: 'timeout' });
      const stopListening = call?.onCancel(() => {
        if (stream) return settle({ lost: 'cancelled' });
        this.notify('notifications/cancelled', { requestId: id, reason: 'The caller cancelled.' });
        clearTimeout(timer);
        timer = setTimeout(settle, call.writes ? CANCEL_GRACE_MS : 0, { lost: 'cancelled' });
      });
      this.#pending.set(id, { call, settle });
      this.wire.send(
        { jsonrpc: '2.0', id, method, params: call ? askingForProgress(params, id) : params },
        { signal: stream?.signal, headers },
      );
    });
  }

  notify(method: string, params?: JsonObject): void {
    if (this.closed === undefined) this.wire.send({ jsonrpc: '2.0', method, params });
  }

  #receive(message: JsonObject): void {
    const { id, method } = message;
    if (typeof method !== 'string') return this.#pending.get(id)?.settle(answerIn(message));
    const params = isJsonObject(message.params) ? message.params : undefined;
    if (id !== undefined) return void this.#answer(id, { method, params });
    if (method !== 'notifications/progress') return this.#handlers.onNotification(method, params ?? {});
    const { progressToken, progress, total, message: text } = params ?? {};
    if (typeof progress !== 'number') return;
    this.#pending.get(progressToken)?.call?.progress({
      progress,
      total: typeof total === 'number' ? total : undefined,
      message: typeof text === 'string' ? text : undefined,
    });
  }

  async #answer(id: unknown, question: Question): Promise<void> {
    const answer = question.method === 'ping' ? { result: {} } : await this.#handlers.onQuestion(question, id);
    if (this.closed === undefined) this.wire.send({ jsonrpc: '2.0', id, ...answer });
  }

  #loseAll(cause: string): void {
    for (const { settle } of this.#pending.values()) settle({ lost: 'closed', cause });
  }
}

function askingForProgress(params: JsonObject, progressToken: number): JsonObject {
  return { ...params, _meta: isJsonObject(params._meta) ? { ...params._meta, progressToken } : { progressToken } };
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
