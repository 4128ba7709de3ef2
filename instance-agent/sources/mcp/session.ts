import { Failure } from '../../../contracts/failure.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { VERSION } from '../../../contracts/version.ts';
import type { Call } from '../source.ts';
import type { Connection, Response } from './connection.ts';

/** Long enough for `npx` or `docker` to download a server first. */
const START_TIMEOUT_MS = 120_000;
const LIST_TIMEOUT_MS = 30_000;
const MAX_PAGES = 1000;

const CLIENT_INFO = { name: 'postern', version: VERSION };

/** A server that has been greeted. */
export class Session {
  readonly connection: Connection;
  readonly capabilities: JsonObject;

  private constructor(connection: Connection, greeting: JsonObject) {
    this.connection = connection;
    this.capabilities = isJsonObject(greeting.capabilities) ? greeting.capabilities : {};
  }

  /** Throws a `Failure` that tells the owner why the server did not start. */
  static async open(connection: Connection, capabilities: JsonObject): Promise<Session> {
    const params = { protocolVersion: '2025-11-25', capabilities, clientInfo: CLIENT_INFO };
    const response = await connection.request('initialize', params, { timeoutMs: START_TIMEOUT_MS });
    const session = new Session(connection, resultOf('initialize', response, connection));
    connection.notify('notifications/initialized');
    return session;
  }

  call(method: string, params: JsonObject, call: Call): Promise<Response> {
    return this.connection.request(method, params, { call });
  }

  /** Every page of a list. Throws a `Failure` if the server does not give them. */
  async list(method: string, field: string): Promise<unknown[]> {
    const pages: unknown[] = [];
    const seen = new Set<unknown>();
    for (let cursor: unknown; !seen.has(cursor) && seen.size < MAX_PAGES;) {
      seen.add(cursor);
      const response = await this.connection.request(method, { cursor }, { timeoutMs: LIST_TIMEOUT_MS });
      const page = resultOf(method, response, this.connection);
      pages.push(page[field] ?? []);
      cursor = page.nextCursor ?? undefined;
    }
    return pages.flat();
  }
}

function resultOf(method: string, response: Response, connection: Connection): JsonObject {
  if ('result' in response) return response.result;
  if ('error' in response) throw new Failure(`It answered ${method} with an error: ${response.error.message}`);
  throw new Failure(
    connection.closed ?? `Its answer to ${method} was ${response.lost === 'timeout' ? 'too late' : 'too large'}.`,
  );
}
