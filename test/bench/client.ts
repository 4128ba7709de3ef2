import type { IncomingHttpHeaders } from 'node:http';
import { Pool } from 'undici';

export type Revision = '2025-11-25' | '2026-07-28';

export interface Endpoint {
  url: string;
  token?: string;
  /** The number of entries in the journal behind it. */
  journalSize?: () => number;
}

/** `bytes` is the length of the text that comes back. An echo sends as much, and `pad` only the call's number. */
export interface Call {
  tool: 'echo' | 'echo_write' | 'own_echo' | 'pad';
  bytes: number;
}

interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

interface EchoResponse {
  id?: number;
  result?: { isError?: boolean; content?: { text?: string }[] };
}

const CLIENT_INFO = { name: 'bench', version: '1.0.0' };
const REPLY_TIMEOUT_MS = 30_000;

/** As little MCP as a tool call needs, over keep-alive connections: the driver shares its cores with what it measures. */
export class EchoClient {
  readonly #pool: Pool;
  readonly #path: string;
  readonly #call: Call;
  readonly #headers: IncomingHttpHeaders;
  #meta: object | undefined;
  #lastId = 0;

  private constructor({ url, token }: Endpoint, call: Call) {
    const { origin, pathname } = new URL(url);
    this.#pool = new Pool(origin, { headersTimeout: REPLY_TIMEOUT_MS, bodyTimeout: REPLY_TIMEOUT_MS });
    this.#path = pathname;
    this.#call = call;
    this.#headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    if (token) this.#headers.authorization = `Bearer ${token}`;
  }

  static async open(endpoint: Endpoint, revision: Revision, call: Call): Promise<EchoClient> {
    const client = new EchoClient(endpoint, call);
    if (revision === '2026-07-28') client.#introduceInEachCall(revision);
    else await client.#openSession(revision);
    return client;
  }

  /** Throws unless the reply has this call's id and text. No two calls have the same text. */
  async call(): Promise<void> {
    const { tool, bytes } = this.#call;
    const id = ++this.#lastId;
    const text = String(id).padEnd(bytes, 'x');
    const params = {
      name: tool,
      arguments: tool === 'pad' ? { text: String(id), to: bytes } : { text },
      _meta: this.#meta,
    };
    const { headers, body } = await this.#post({ id, method: 'tools/call', params });
    const json = headers['content-type']?.startsWith('text/event-stream') ? /^data: (\{.*)$/m.exec(body)?.[1] : body;
    const { id: answered, result } = JSON.parse(json ?? '{}') as EchoResponse;
    if (answered !== id || result?.isError || result?.content?.[0]?.text !== text) {
      throw new Error(`Call ${id} got a wrong reply: ${body.slice(0, 500)}`);
    }
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  #introduceInEachCall(revision: Revision): void {
    this.#headers['mcp-protocol-version'] = revision;
    this.#headers['mcp-method'] = 'tools/call';
    this.#headers['mcp-name'] = this.#call.tool;
    this.#meta = {
      'io.modelcontextprotocol/protocolVersion': revision,
      'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
  }

  async #openSession(revision: Revision): Promise<void> {
    const params = { protocolVersion: revision, capabilities: {}, clientInfo: CLIENT_INFO };
    const { headers } = await this.#post({ id: 0, method: 'initialize', params });
    this.#headers['mcp-session-id'] = headers['mcp-session-id'];
    this.#headers['mcp-protocol-version'] = revision;
    await this.#post({ method: 'notifications/initialized' });
  }

  async #post(message: object): Promise<Reply> {
    const body = JSON.stringify({ jsonrpc: '2.0', ...message });
    const reply = await new Promise<Reply>((resolve, reject) => {
      const chunks: Buffer[] = [];
      let head: Omit<Reply, 'body'>;
      // `dispatch` spares the stream that `request` makes for each response.
      this.#pool.dispatch(
        { method: 'POST', path: this.#path, headers: this.#headers, body },
        {
          onRequestStart: () => {},
          onResponseStart: (_, status, headers) => (head = { status, headers }),
          onResponseData: (_, chunk) => chunks.push(chunk),
          onResponseEnd: () => resolve({ ...head, body: Buffer.concat(chunks).toString() }),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
    if (reply.status >= 300) throw new Error(`HTTP ${reply.status}: ${reply.body.slice(0, 500)}`);
    return reply;
  }
}
