import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';
import { describeError, Failure } from '../contracts/failure.ts';
import { followOnce, type HttpPolicy } from './redirects.ts';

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

const CONNECT_ERRORS = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UND_ERR_INVALID_ARG)$|CERT/;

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
    throw new Failure(`${origin} cannot be reached (${describeError(error)}). Check that the gateway is running.`);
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
  return followOnce(url, request, async ({ origin, pathname, search }) => {
    const response = await dispatcher.request({
      origin,
      path: pathname + search,
      method: 'POST',
      headers: { 'content-type': contentType, authorization: bearer && `Bearer ${bearer}` },
      body,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    });
    const status = response.statusCode;
    const answer = { status, text: await response.body.text() };
    return { status, location: response.headers.location?.toString(), answer };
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
