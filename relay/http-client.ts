import { type Dispatcher, EnvHttpProxyAgent } from 'undici';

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

export interface Posted {
  status: number;
  text: string;
}

export interface Post {
  body: string;
  contentType: string;
  bearer?: string;
  timeoutMs: number;
}

/** Sends one POST and reads the whole answer. It never repeats or follows a redirect. */
export async function post(dispatcher: Dispatcher, url: URL, request: Post): Promise<Posted> {
  const { body, contentType, bearer, timeoutMs } = request;
  const response = await dispatcher.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: 'POST',
    headers: { 'content-type': contentType, authorization: bearer && `Bearer ${bearer}` },
    body,
    headersTimeout: timeoutMs,
    bodyTimeout: timeoutMs,
  });
  return { status: response.statusCode, text: await response.body.text() };
}
