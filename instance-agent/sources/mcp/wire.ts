import type { JsonObject } from '../../../contracts/json.ts';

/** What a wire tells the connection on top of it. */
export interface WireListener {
  onMessage(message: JsonObject): void;
  /** A message over the limit was dropped. `id` is the request that it answered, if that could be told. */
  onOversized(id: string | number | undefined): void;
  /** Called once. `cause` is for the owner: it may quote the server. */
  onClose(cause: string): void;
}

/** Carries JSON-RPC messages to and from one server. */
export interface Wire {
  send(message: JsonObject): void;
  close(): Promise<void>;
}
