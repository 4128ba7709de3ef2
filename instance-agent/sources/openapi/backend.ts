import type { Dispatcher } from 'undici';
import { ACTOR_HEADER } from '../../../contracts/actor-assertion.ts';
import { type Ending, endedWith, notStarted } from '../../../contracts/operations.ts';
import { refuse } from '../../../contracts/refusals.ts';
import { traceIn } from '../../../contracts/trace.ts';
import { neverConnected } from '../../../relay/http-client.ts';
import type { OpenApiConfig } from '../../config/schema.ts';
import { CANCEL_GRACE_MS } from '../mcp/connection.ts';
import { endingOf } from '../mcp/endings.ts';
import type { Call } from '../source.ts';
import { readUpTo } from './bodies.ts';
import type { ApiOperation } from './operations.ts';
import type { ApiRequest } from './request.ts';
import { type ApiResponse, resultOf } from './response.ts';
import { maskOf } from './secrets.ts';
import { escaped, queryString } from './styles.ts';

const MAX_REDIRECTS = 3;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export interface Backend {
  name: string;
  /** With the caller's own credentials filled in. */
  settings: OpenApiConfig;
  /** Signs that the call's person makes this request, if the config asks for that. */
  assert: ((method: string, path: string) => Promise<string>) | undefined;
  dispatcher: Dispatcher;
  resultBytes: number;
  onUnreachable: (error: unknown) => void;
}

/** Sends a request once, and never again: whether it may be repeated is for the caller to judge. */
export async function send(
  backend: Backend,
  operation: ApiOperation,
  request: ApiRequest,
  call: Call,
): Promise<Ending> {
  const { settings, resultBytes } = backend;
  const abort = new AbortController();
  const timers = settings.timeoutSeconds
    ? [setTimeout(() => abort.abort('timeout'), settings.timeoutSeconds * 1000)]
    : [];
  // A write that has left may yet say how it ended.
  const stopListening = call.onCancel(() =>
    timers.push(setTimeout(() => abort.abort('cancelled'), call.writes ? CANCEL_GRACE_MS : 0)),
  );
  try {
    const traced = { ...request, headers: { ...traceIn(call.params._meta), ...request.headers } };
    const response = await exchange(backend, operation.method, traced, abort.signal);
    if (!response) return endingOf({ lost: 'oversized' }, 'tools/call', call, resultBytes);
    return endedWith(resultOf(response, operation.responseHeaders, maskOf(settings)));
  } catch (error) {
    if (!neverConnected(error))
      return endingOf(
        { lost: abort.signal.aborted ? (abort.signal.reason as 'timeout' | 'cancelled') : 'closed' },
        'tools/call',
        call,
        resultBytes,
      );
    backend.onUnreachable(error);
    return notStarted(refuse('source_unavailable', `The API behind "${backend.name}" cannot be reached.`));
  } finally {
    stopListening();
    timers.forEach(clearTimeout);
  }
}

/** Only a GET follows a redirect, and only within the base URL. Any other comes back as it is, with its location. */
async function exchange(
  backend: Backend,
  method: string,
  request: ApiRequest,
  signal: AbortSignal,
): Promise<ApiResponse | undefined> {
  const { settings, dispatcher, assert, resultBytes } = backend;
  const { origin, pathname } = new URL(settings.baseUrl);
  const base = pathname.replace(/\/+$/, '');
  const credentials = Object.fromEntries(
    Object.entries(settings.headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
  const cookie = [credentials.cookie, request.headers.cookie].filter(Boolean).join('; ') || undefined;
  const fixedQuery = queryString(Object.entries(settings.query).map(([name, value]) => [name, escaped(value)]));

  let { path, query } = { path: base + request.path, query: request.query };
  for (let redirects = 0; ; redirects++) {
    const target = [path, [query, fixedQuery].filter(Boolean).join('&')].filter(Boolean).join('?');
    const headers = {
      'user-agent': 'postern',
      ...request.headers,
      ...credentials,
      cookie,
      [ACTOR_HEADER]: await assert?.(method, path),
    };
    const { statusCode: status, ...response } = await dispatcher.request({
      origin,
      path: target,
      method,
      headers,
      body: request.body,
      signal,
      idempotent: false,
    });
    const { location } = response.headers;
    const next =
      method === 'GET' && REDIRECTS.has(status) && typeof location === 'string'
        ? URL.parse(location, origin + target)
        : null;
    if (next?.origin !== origin || !next.pathname.startsWith(`${base}/`) || redirects === MAX_REDIRECTS) {
      const bytes = await readUpTo(response.body, resultBytes);
      return bytes && { status, headers: response.headers, bytes };
    }
    await response.body.dump();
    for (const name of Object.keys(settings.query)) next.searchParams.delete(name);
    [path, query] = [next.pathname, next.search.slice(1)];
  }
}
