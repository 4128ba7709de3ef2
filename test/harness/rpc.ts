/* JSON-RPC over plain HTTP, for what the official clients would not send or do not show. */
import type { CallToolResult } from '@modelcontextprotocol/client';
import { OUTCOME_META } from '../../contracts/results.ts';

const CLIENT_INFO = { name: 'postern-raw', version: '1.0.0' };

export const ERAS = ['2025-11-25', '2026-07-28'] as const;
export type Revision = (typeof ERAS)[number] | '2025-06-18' | '2025-03-26';

export interface Message {
  id?: string | number | null;
  method?: string;
  params?: Record<string, unknown>;
  result?: CallToolResult;
  error?: { code: number; message: string; data?: { code?: string; id?: string } };
}

export interface Reply extends Pick<Message, 'result' | 'error'> {
  status: number;
  headers: Headers;
  /** Every message in the body, whether JSON or a stream. `result` and `error` are those of the last. */
  messages: Message[];
}

export interface PostOptions {
  /** An undefined value leaves out a header that would otherwise be sent. */
  headers?: Record<string, string | undefined>;
  signal?: AbortSignal;
}

export interface RequestOptions extends PostOptions {
  id?: string | number;
}

/** Sends a string or bytes as they are, and anything else as JSON. Resolves once the response has ended. */
export async function post(url: string, token: string | undefined, body: unknown, options: PostOptions = {}) {
  const headers = Object.entries({
    authorization: token && `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...options.headers,
  }).filter((header): header is [string, string] => header[1] !== undefined);
  const sent = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
  return readReply(await fetch(url, { method: 'POST', headers, body: sent, signal: options.signal }));
}

async function readReply(response: Response): Promise<Reply> {
  const { status, headers } = response;
  const text = await response.text();
  const values = headers.get('content-type')?.startsWith('text/event-stream')
    ? text.split('\n').flatMap((line) => (line.startsWith('data: ') ? [line.slice('data: '.length)] : []))
    : [text].filter(Boolean);
  const messages = values.flatMap((value) => JSON.parse(value) as Message | Message[]);
  return { status, headers, messages, result: messages.at(-1)?.result, error: messages.at(-1)?.error };
}

/** A client that sends what its revision asks for, and nothing by itself. In the 2025 era a session is optional. */
export class RawClient {
  readonly url: string;
  readonly token: string | undefined;
  readonly revision: Revision;
  sessionId: string | undefined;
  #nextId = 1;

  constructor(url: string, token: string | undefined, revision: Revision = '2025-11-25', sessionId?: string) {
    this.url = url;
    this.token = token;
    this.revision = revision;
    this.sessionId = sessionId;
  }

  /** Starts a session of the 2025 era. */
  async initialize(capabilities: object = {}): Promise<this> {
    const params = { protocolVersion: this.revision, capabilities, clientInfo: CLIENT_INFO };
    const { headers, error } = await this.request('initialize', params);
    if (error) throw new Error(error.message);
    this.sessionId = headers.get('mcp-session-id') ?? undefined;
    return this;
  }

  /** The same client and session at another URL. */
  at(url: string): RawClient {
    return new RawClient(url, this.token, this.revision, this.sessionId);
  }

  call(name: string, args: object = {}, { _meta, ...options }: RequestOptions & { _meta?: object } = {}) {
    return this.request('tools/call', { name, arguments: args, _meta }, options);
  }

  request(
    method: string,
    params: { name?: string; _meta?: object } & Record<string, unknown> = {},
    options: RequestOptions = {},
  ) {
    const message = { jsonrpc: '2.0', id: options.id ?? this.#nextId++, method, params };
    if (this.revision !== '2026-07-28') return this.post(message, options);
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': this.revision,
      'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
      'io.modelcontextprotocol/clientCapabilities': {},
      ...params._meta,
    };
    const headers = { 'mcp-method': method, 'mcp-name': params.name, ...options.headers };
    return this.post({ ...message, params: { ...params, _meta } }, { ...options, headers });
  }

  notify(method: string, params: object = {}): Promise<Reply> {
    return this.post({ jsonrpc: '2.0', method, params });
  }

  post(body: unknown, options: PostOptions = {}): Promise<Reply> {
    const headers = { 'mcp-protocol-version': this.revision, 'mcp-session-id': this.sessionId, ...options.headers };
    return post(this.url, this.token, body, { ...options, headers });
  }
}

/** The text of a tool result's first block. */
export function textOf(result: CallToolResult | undefined): string | undefined {
  const block = result?.content[0];
  return block?.type === 'text' ? block.text : undefined;
}

/** How a call was refused, or why its outcome is unknown. Undefined for any other result. */
export function outcomeOf(result: CallToolResult | undefined) {
  return result?._meta?.[OUTCOME_META] as { status: string; code: string; operationId: string } | undefined;
}
