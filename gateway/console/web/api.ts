import { CONSOLE_API, CONSOLE_PATHS, type ConsoleProblem, type Home } from '../../../contracts/console-api.ts';
import type { ConsoleParams, ConsoleRequestName, ConsoleResults } from '../../../contracts/console.ts';
import type { ActionResults } from './action-results.ts';

/** A request that hangs would otherwise stop its poll for good. */
const TIMEOUT_MS = 30_000;

const UNREACHABLE = 'gateway_unreachable';

/** Why a request has no result, in words for the person. */
export class Problem extends Error {
  readonly code: string;
  /** Only a refusal promises that nothing changed. */
  readonly refused: boolean;

  constructor(code: string, message: string, refused = false) {
    super(message);
    this.code = code;
    this.refused = refused;
  }

  static from(error: unknown): Problem {
    return error instanceof Problem ? error : new Problem('unexpected', String(error));
  }

  /** The gateway or the instance is away, and asking again later may well work. */
  get offline(): boolean {
    return this.code === UNREACHABLE || this.code === 'instance_offline';
  }
}

async function post<Result>(path: string, body: object = {}): Promise<Result> {
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    answer = await response.json();
  } catch {
    throw new Problem(UNREACHABLE, 'The gateway did not answer. Check your connection.');
  }
  if (response.ok) return answer as Result;
  const { status, code = 'unexpected', message, signInUrl } = answer as Partial<ConsoleProblem>;
  // Under any other status the body may be an agent's, which must not choose where the browser goes.
  if (response.status === 401 && signInUrl) {
    return leaveFor(`${signInUrl}?returnTo=${encodeURIComponent(location.pathname + location.search)}`);
  }
  throw new Problem(code, message ?? `The gateway answered with status ${response.status}.`, status === 'refused');
}

let leaving: Promise<never> | undefined;

/** Never settles, so that nothing changes on a page that is being left. The first destination wins. */
function leaveFor(url: string): Promise<never> {
  return (leaving ??= new Promise(() => location.replace(url)));
}

export function fetchHome(): Promise<Home> {
  return post(CONSOLE_API.home);
}

/** Asks an instance, through the relay. */
export function ask<Name extends ConsoleRequestName>(
  instance: string,
  name: Name,
  params: ConsoleParams<Name>,
): Promise<ConsoleResults[Name]> {
  return post(`${CONSOLE_API.instances}/${encodeURIComponent(instance)}/${name}`, params);
}

/** Runs a control action on the gateway. */
export function act<Name extends keyof ActionResults>(name: Name, input: object = {}): Promise<ActionResults[Name]> {
  return post(`${CONSOLE_API.actions}/${name}`, input);
}

export async function signOut(): Promise<never> {
  await post(CONSOLE_API.signOut);
  return leaveFor(CONSOLE_PATHS.signIn);
}

/** The account is signed out everywhere, this browser included. */
export async function changePassword(current: string, next: string): Promise<never> {
  await post(CONSOLE_API.password, { current, next });
  return leaveFor(CONSOLE_PATHS.signIn);
}
