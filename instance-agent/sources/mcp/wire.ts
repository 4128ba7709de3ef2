import type { JsonObject } from '../../../contracts/json.ts';

/** Why a request will get no answer. After the first three it is certain that the server did not act on it. */
export type Loss =
  | 'unsent'
  // The server no longer knows the session.
  | 'stale'
  | 'unauthorized'
  | 'closed'
  // The answer came, and was over a limit.
  | 'oversized'
  | 'cancelled'
  | 'timeout';

/** What a wire tells the connection on top of it. A `cause` is for the owner: it may quote the server. */
export interface WireListener {
  onMessage(message: JsonObject): void;
  onLoss(id: unknown, lost: Loss, cause?: string): void;
  /** A message over a limit was dropped. `id` is the request that it answered, if that could be told. */
  onOversized(id: unknown): void;
  /** Called once. */
  onClose(cause: string): void;
}

/** Carries JSON-RPC messages to and from one server. */
export interface Wire {
  /** A request of the 2026 era has a stream of its own, and is cancelled by closing that. */
  readonly streamsRequests?: boolean;
  send(
    message: JsonObject,
    options?: { signal?: AbortSignal | undefined; headers?: Record<string, string> | undefined },
  ): void;
  /** Tells the wire the revision that a 2025 handshake agreed on. */
  agreed?(revision: string): void;
  close(): Promise<void>;
}
