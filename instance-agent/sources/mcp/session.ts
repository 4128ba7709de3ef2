import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
} from '@modelcontextprotocol/client';
import { RPC_ERRORS } from '../../../contracts/calls.ts';
import { Failure } from '../../../contracts/failure.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { MODERN_REVISION, NEWEST_LEGACY_REVISION } from '../../../contracts/revisions.ts';
import { VERSION } from '../../../contracts/version.ts';
import type { Connection, RequestOptions, Response } from './connection.ts';

/** Long enough for `npx` or `docker` to download a server first. */
const START_TIMEOUT_MS = 120_000;
const PROBE_TIMEOUT_MS = 10_000;
export const LIST_TIMEOUT_MS = 30_000;

/** All sources share one manifest and one catalogue, so no list of one may be longer than this. */
const MAX_LIST = { pages: 1000, entries: 5000, units: 4 * 1024 * 1024 };

const CLIENT_INFO = { name: 'postern', version: VERSION };

/** The server wants credentials that the config does not give it. */
export class NeedsSignIn extends Failure {
  constructor() {
    super(
      'It asks for its own sign-in (HTTP 401), and Postern does not do OAuth towards a source. ' +
        'Give it a valid token in "headers", such as "Authorization": "Bearer ${credential.NAME}".',
    );
  }
}

/** A server that has been greeted, in whichever era it speaks. */
export class Session {
  readonly connection: Connection;
  readonly modern: boolean;
  readonly instructions: string | undefined;
  readonly #capabilities: JsonObject;

  private constructor(connection: Connection, modern: boolean, { capabilities, instructions }: JsonObject) {
    this.connection = connection;
    this.modern = modern;
    this.#capabilities = isJsonObject(capabilities) ? capabilities : {};
    this.instructions = typeof instructions === 'string' ? instructions : undefined;
  }

  /**
   * A stdio server is sent `initialize` first, since some older ones hang or exit on anything else. An HTTP server is
   * asked for the newer era first, since many serve the older one without sessions, and so without questions.
   * Throws a `Failure` that tells the owner why the server did not start.
   */
  static async open(connection: Connection, capabilities: JsonObject): Promise<Session> {
    const discover = async (): Promise<Session | undefined> => {
      const response = await new Session(connection, true, {}).request(
        'server/discover',
        {},
        { timeoutMs: PROBE_TIMEOUT_MS },
      );
      const found = 'result' in response && [response.result.supportedVersions].flat().includes(MODERN_REVISION);
      return found ? new Session(connection, true, response.result) : undefined;
    };
    const { wire } = connection;
    const first = wire.streamsRequests ? await discover() : undefined;
    if (first) return first;

    const params = { protocolVersion: NEWEST_LEGACY_REVISION, capabilities, clientInfo: CLIENT_INFO };
    const response = await connection.request('initialize', params, { timeoutMs: START_TIMEOUT_MS });
    const second = 'error' in response && !wire.streamsRequests ? await discover() : undefined;
    if (second) return second;
    const greeting = resultOf('initialize', response);
    wire.agreed?.(String(greeting.protocolVersion));
    connection.notify('notifications/initialized');
    return new Session(connection, false, greeting);
  }

  /** Whether the server declared a capability, or a member of one. */
  offers(capability: string, member?: string): boolean {
    const declared = this.#capabilities[capability];
    return isJsonObject(declared) && (member === undefined || Boolean(declared[member]));
  }

  /** In the 2026 era a request carries the client's capabilities, which are none unless its `_meta` has them. */
  request(method: string, params: JsonObject, { call, timeoutMs, headers = {} }: RequestOptions): Promise<Response> {
    if (!this.modern) return this.connection.request(method, params, { call, timeoutMs });
    const _meta = {
      [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION,
      [CLIENT_INFO_META_KEY]: CLIENT_INFO,
      [CLIENT_CAPABILITIES_META_KEY]: {},
      ...(isJsonObject(params._meta) && params._meta),
    };
    return this.connection.request(method, { ...params, _meta }, { call, timeoutMs, headers });
  }

  /** Every page of a list, or none if the server has no such method. Throws a `Failure` if it does not give them. */
  async list(method: string, field: string): Promise<unknown[]> {
    const pages: unknown[] = [];
    const seen = new Set<unknown>();
    let [entries, units] = [0, 0];
    for (let cursor: unknown; !seen.has(cursor);) {
      seen.add(cursor);
      const response = await this.request(method, { cursor }, { timeoutMs: LIST_TIMEOUT_MS });
      if ('error' in response && response.error.code === RPC_ERRORS.methodNotFound) break;
      const page = resultOf(method, response);
      const listed = [page[field] ?? []].flat();
      pages.push(listed);
      entries += listed.length;
      units += JSON.stringify(page).length;
      if (pages.length > MAX_LIST.pages || entries > MAX_LIST.entries || units > MAX_LIST.units)
        throw new Failure(
          `Its ${method} runs past ${MAX_LIST.pages} pages, ${MAX_LIST.entries} entries or 4 MiB. Have it offer less.`,
        );
      cursor = page.nextCursor || undefined;
    }
    return pages.flat();
  }
}

function resultOf(method: string, response: Response): JsonObject {
  if ('result' in response) return response.result;
  if ('error' in response) throw new Failure(`It answered ${method} with an error: ${response.error.message}`);
  if (response.lost === 'unauthorized') throw new NeedsSignIn();
  throw new Failure(
    response.cause ?? `Its answer to ${method} was ${response.lost === 'oversized' ? 'too large' : 'too late'}.`,
  );
}
