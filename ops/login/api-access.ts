import { z } from 'zod';
import { Failure } from '../../contracts/failure.ts';
import { API_PATH } from '../../contracts/oauth.ts';
import { isRefusal, type Refusal } from '../../contracts/refusals.ts';
import { createDispatcher, post, unreachable } from '../../relay/http-client.ts';
import type { HttpPolicy } from '../../relay/redirects.ts';
import type { CommonOptions } from '../cli/command.ts';
import { dataFolder } from '../commands/data-folder.ts';
import { BrokerClient } from './broker-client.ts';
import { changeLogin, findLogin, type Login } from './saved-login.ts';

/** A token with less than this left is refreshed first. */
const FRESH_MS = 60_000;
const TIMEOUT_MS = 60_000;

const Refused = z.object({
  status: z.literal('refused'),
  code: z.string(),
  message: z.string(),
  scope: z.string().optional(),
});

export interface ApiAccess extends HttpPolicy {
  gatewayUrl: string;
  token: string;
  /** For a saved login: replaces a token that the gateway no longer knows, as after its keys were compromised. */
  renew?: () => Promise<ApiAccess>;
}

export interface AccessOptions extends CommonOptions, HttpPolicy {
  gateway?: string;
  token?: string;
}

/** The gateway and token that a command acts with: those of `--gateway` and `--token`, else the saved login's. */
export async function apiAccess(options: AccessOptions): Promise<ApiAccess> {
  const { gateway, token, allowHttp } = options;
  if (token !== undefined) {
    if (gateway === undefined) throw new Failure('--token needs --gateway, to say whose token it is.');
    return { gatewayUrl: gateway, token, allowHttp };
  }
  const required = (login: Login | undefined): Login => {
    if (login && (gateway ?? login.gatewayUrl) === login.gatewayUrl) return login;
    throw new Failure(`You are not signed in. Run "postern login ${gateway ?? 'URL'}", or give --gateway and --token.`);
  };
  const dir = dataFolder(options);
  const saved = required(findLogin(dir));
  const refresh = (rejected?: string) => changeLogin(dir, (current) => freshened(required(current), rejected));
  const access = accessOf(isFresh(saved) ? saved : await refresh());
  return { ...access, renew: async () => accessOf(await refresh(access.token)) };
}

function accessOf({ gatewayUrl, tokens, allowHttp }: Login): ApiAccess {
  return { gatewayUrl, token: tokens.accessToken, allowHttp };
}

function isFresh({ tokens }: Login): boolean {
  return tokens.expiresAt - Date.now() > FRESH_MS;
}

async function freshened(login: Login, rejected: string | undefined): Promise<Login> {
  if (isFresh(login) && login.tokens.accessToken !== rejected) return login;
  const broker = await BrokerClient.discover(login.gatewayUrl, login);
  return { ...login, tokens: await broker.refresh(login.tokens) };
}

/** As `askApi`, but throws a `Failure` with the gateway's words if it refuses. */
export async function postToApi<Result>(...request: Parameters<typeof askApi<Result>>): Promise<Result> {
  const answer = await askApi(...request);
  if (isRefusal(answer)) throw new Failure(answer.message);
  return answer;
}

/** Posts `body` to `path` below the gateway's API. Throws a `Failure` if there is no answer that it can read. */
export async function askApi<Result>(
  { gatewayUrl, token, allowHttp, renew }: ApiAccess,
  path: string,
  body: unknown,
  result: z.ZodType<Result>,
  timeoutMs = TIMEOUT_MS,
): Promise<Result | Refusal> {
  const url = new URL(gatewayUrl + API_PATH + path);
  const request = { body: JSON.stringify(body), contentType: 'application/json', timeoutMs };
  const { status, text } = await post(createDispatcher(), url, { ...request, bearer: token, allowHttp }).catch(
    unreachable(url),
  );
  const answer = jsonOf(text);
  const parsed = result.safeParse(answer);
  if (status === 200 && parsed.success) return parsed.data;
  const refused = Refused.safeParse(answer);
  if (refused.success) {
    const stale = renew && refused.data.code === 'token_invalid';
    return stale ? askApi(await renew(), path, body, result, timeoutMs) : refused.data;
  }
  const remedy =
    status >= 500
      ? 'Run "postern doctor" on the gateway\'s host: it or its database may be down.'
      : 'Check that it leads to a gateway.';
  throw new Failure(`${url.href} answered ${status}. ${remedy}`);
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
