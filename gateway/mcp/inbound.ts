/* Reading what a client sent, the same for HTTP and stdio. */
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  classifyInboundRequest,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { parseExact } from '../../contracts/exact-json.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { nestsDeeperThan } from '../../contracts/json-text.ts';
import { describeError } from '../../contracts/failure.ts';
import { type RefusalCode, refusals, refuse } from '../../contracts/refusals.ts';
import { MODERN_REVISION } from '../../contracts/revisions.ts';
import type { Peer } from './exchange.ts';
import { LEGACY_REVISIONS } from './handlers.ts';

const MAX_CLIENT_NAME_LENGTH = 80;

/** Why a message is not served: a JSON-RPC error, and the status that goes with it over HTTP. */
export class Rejection {
  readonly httpStatus: number;
  readonly error: JSONRPCErrorResponse['error'];

  constructor(httpStatus: number, code: number, message: string, data?: unknown) {
    this.httpStatus = httpStatus;
    this.error = { code, message, data };
  }

  /** A refusal's JSON-RPC code is its HTTP status, which keeps it out of the range that the protocol reserves. */
  static of(refusal: { code: string; message: string }, rpcCode?: number): Rejection {
    const entry = refusals[refusal.code as RefusalCode];
    const status = 'http' in entry ? entry.http : 400;
    return new Rejection(status, rpcCode ?? status, refusal.message, { code: refusal.code });
  }

  response(body?: unknown): JSONRPCMessage {
    const id = isJsonObject(body) && (typeof body.id === 'string' || typeof body.id === 'number') ? body.id : null;
    return { jsonrpc: '2.0', id, error: this.error } as JSONRPCMessage;
  }
}

export function unparsable(problem: string): Rejection {
  return Rejection.of(
    refuse('malformed_request', `The request is not JSON: ${problem}.`),
    ProtocolErrorCode.ParseError,
  );
}

export function tooLarge(limitBytes: number): Rejection {
  return Rejection.of(
    refuse('request_too_large', `The request is over the limit of ${limitBytes} bytes (requestBytes).`),
  );
}

export function parseJson(text: string, depthLimit: number): { body: unknown } | Rejection {
  if (nestsDeeperThan(text, depthLimit)) {
    return Rejection.of(refuse('nested_too_deeply', `The JSON nests deeper than ${depthLimit} levels (jsonDepth).`));
  }
  try {
    return { body: parseExact(text) };
  } catch (error) {
    return unparsable(describeError(error));
  }
}

export interface Classified {
  era: Peer['era'];
  messages: JSONRPCMessage[];
}

interface Mirrored {
  revision?: string | undefined;
  method?: string | undefined;
}

/**
 * The era of a request that is plainly in order, as nearly all are. The SDK's classifier tries several schemas on each
 * message, so it is kept for the rest, and has the only word on what is rejected.
 */
function eraOfPlainRequest(body: unknown, { revision, method }: Mirrored): Peer['era'] | undefined {
  if (!isJsonObject(body) || body.jsonrpc !== '2.0' || body.method !== 'tools/call' || Object.keys(body).length !== 4)
    return undefined;
  if (!(typeof body.id === 'string' || Number.isSafeInteger(body.id)) || !isJsonObject(body.params)) return undefined;
  const { _meta = {} } = body.params;
  if (!isJsonObject(_meta)) return undefined;
  if (!(PROTOCOL_VERSION_META_KEY in _meta))
    return revision === undefined || LEGACY_REVISIONS.includes(revision) ? 'legacy' : undefined;
  const info = _meta[CLIENT_INFO_META_KEY];
  const introduced = isJsonObject(info) && typeof info.name === 'string' && typeof info.version === 'string';
  const mirrored = (revision ?? MODERN_REVISION) === MODERN_REVISION && (method ?? body.method) === body.method;
  const enveloped =
    _meta[PROTOCOL_VERSION_META_KEY] === MODERN_REVISION && isJsonObject(_meta[CLIENT_CAPABILITIES_META_KEY]);
  return introduced && mirrored && enveloped && !(LOG_LEVEL_META_KEY in _meta) ? 'modern' : undefined;
}

export function classify(body: unknown, headers: Mirrored = {}): Classified | Rejection {
  const era = eraOfPlainRequest(body, headers);
  if (era) return { era, messages: [body as JSONRPCRequest] };
  const route = classifyInboundRequest({
    httpMethod: 'POST',
    body,
    protocolVersionHeader: headers.revision,
    mcpMethodHeader: headers.method,
  });
  if (route.kind === 'reject') return new Rejection(route.httpStatus, route.code, route.message, route.data);
  const messages = [body].flat() as JSONRPCMessage[];
  const [requested, supported] =
    route.kind === 'modern'
      ? [route.classification.revision, [MODERN_REVISION]]
      : [route.reason === 'initialize' ? undefined : headers.revision, LEGACY_REVISIONS];
  if (requested === undefined || supported.includes(requested)) return { era: route.kind, messages };
  const code = ProtocolErrorCode.UnsupportedProtocolVersion;
  return new Rejection(400, code, `Unsupported protocol version: ${requested}`, { supported, requested });
}

export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return 'method' in message && 'id' in message;
}

/** What a client says of itself: once in `initialize`, or with each request in the 2026 era. */
export interface Introduction {
  name: string;
  capabilities?: JsonObject;
  logLevel?: string;
}

export function introductionOf(message: JSONRPCMessage, era: Peer['era']): Introduction {
  const params: JsonObject = ('params' in message && message.params) || {};
  const meta = isJsonObject(params._meta) ? params._meta : {};
  const [info, capabilities, logLevel] =
    era === 'modern'
      ? [meta[CLIENT_INFO_META_KEY], meta[CLIENT_CAPABILITIES_META_KEY], meta[LOG_LEVEL_META_KEY]]
      : [params.clientInfo, params.capabilities];
  return {
    name: isJsonObject(info) && typeof info.name === 'string' ? info.name.slice(0, MAX_CLIENT_NAME_LENGTH) : '',
    capabilities: isJsonObject(capabilities) ? capabilities : undefined,
    logLevel: typeof logLevel === 'string' ? logLevel : undefined,
  };
}
