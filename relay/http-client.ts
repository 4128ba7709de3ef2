import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';
import { describeError, Failure } from '../contracts/failure.ts';
import { followOnce, type Hop, type HttpPolicy } from './redirects.ts';
import { TLS_REMEDIES, tlsTroubleOf } from './tls-trouble.ts';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';

/** Carries outbound requests, through the proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` name. */
export function createDispatcher(options: EnvHttpProxyAgent.Options = {}): Dispatcher {
  const { env } = process;
  const noProxy = env.no_proxy ?? env.NO_PROXY;
  return new EnvHttpProxyAgent({
    ...options,
    noProxy: noProxy === '*' ? noProxy : [LOOPBACK, noProxy].filter(Boolean).join(','),
  });
}

const CONNECT_ERRORS =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UND_ERR_INVALID_ARG)$|CERT|^UNABLE_TO_VERIFY/;

/** Whether a request failed before any of it could reach a server. */
export function neverConnected(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  return syscall === 'connect' || CONNECT_ERRORS.test(code) || neverConnected(error.cause);
}

/** For `catch`: puts a failed request to a gateway in words for the person who ran the command. */
export function unreachable({ origin }: URL): (error: unknown) => never {
  return (error) => {
    if (error instanceof Failure) throw error;
    const trouble = tlsTroubleOf(error);
    const remedy = trouble ? TLS_REMEDIES[trouble] : 'Check that the gateway is running.';
    throw new Failure(`${origin} cannot be reached (${describeError(error).trim()}). ${remedy}`);
  };
}

export interface Posted {
  status: number;
  text: string;
}

export interface Post extends HttpPolicy {
  body: string;
  contentType: string;
  bearer?: string;
  timeoutMs: number;
}

/** Sends a POST and reads the whole answer. It is repeated only after a redirect that `followOnce` accepts. */
export function post(dispatcher: Dispatcher, url: URL, request: Post): Promise<Posted> {
  const { body, contentType, bearer, timeoutMs } = request;
  const headers = { 'content-type': contentType, authorization: bearer && `Bearer ${bearer}` };
  return followOnce(url, request, ({ origin, pathname, search }) => {
    const options = {
      origin,
      path: pathname + search,
      headers,
      body,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    };
    // Every reply of an agent goes up this way, and `request` would make a stream for each empty answer.
    return new Promise<Hop<Posted>>((resolve, reject) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let location: string | undefined;
      dispatcher.dispatch(
        { method: 'POST', ...options },
        {
          onRequestStart: () => {},
          onResponseStart: (_, code, head) => ([status, location] = [code, head.location?.toString()]),
          onResponseData: (_, chunk) => chunks.push(chunk),
          onResponseEnd: () =>
            resolve({ status, location, answer: { status, text: Buffer.concat(chunks).toString() } }),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
  });
}

export interface Get extends HttpPolicy {
  headers: Record<string, string>;
  signal: AbortSignal;
}

/** Sends a GET under the rules of `followOnce`. The caller reads the body, which costs far less than `fetch`'s does. */
export function get(dispatcher: Dispatcher, url: URL, request: Get): Promise<Dispatcher.ResponseData> {
  const { headers, signal } = request;
  return followOnce(url, request, async ({ origin, pathname, search }) => {
    const answer = await dispatcher.request({ method: 'GET', origin, path: pathname + search, headers, signal });
    const location = answer.headers.location?.toString();
    if (location !== undefined && answer.statusCode >= 300) await answer.body.dump();
    return { status: answer.statusCode, location, answer };
  });
}

/** `fetch` under the rules of `followOnce`, for a request whose body can be sent twice. */
export function guardedFetch(url: URL, init: RequestInit & HttpPolicy): Promise<Response> {
  return followOnce(url, init, async (target) => {
    const answer = await fetch(target, { ...init, redirect: 'manual' });
    const location = answer.headers.get('location') ?? undefined;
    if (location !== undefined && !answer.ok) await answer.body?.cancel();
    return { status: answer.status, location, answer };
  });
}
