import type { AgentRequest, Outcome } from './calls.ts';
import { describeError } from './failure.ts';
import { traceIdOf } from './trace.ts';

/** MCP's log levels, the most talkative first. */
const LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

/** Whether a listener at `level` hears less than one at `other`, and so does not hear a message of that level. */
export function isQuieter(level: string, other: unknown): boolean {
  return LEVELS.indexOf(level) > LEVELS.indexOf(String(other));
}

/** What gateway and agent both log of a call. It holds nothing of the arguments or the result. */
export function callFields(callId: string, request: Pick<AgentRequest, 'method' | 'params'>, outcome: Outcome) {
  const code = 'code' in outcome ? outcome.code.slice(0, 64) : undefined;
  return { callId, traceId: traceIdOf(request.params), method: request.method, status: outcome.status, code };
}

/** Libraries hang requests, commands and rows on their errors, so only these fields reach a log. */
export function errorFields(error: unknown) {
  if (!(error instanceof Error)) return { message: describeError(error) };
  const code = 'code' in error && typeof error.code !== 'object' ? error.code : undefined;
  return { type: error.name, message: describeError(error), code, stack: error.stack };
}

/** What comes before a secret that a message may quote, and the secret. No match crosses a quote or an escape of JSON. */
const QUOTED_SECRETS = [
  /(:\/\/[^\s"\\/:@]*:)[^\s"\\/]+(?=@)/g,
  /(\/(?:join|invite)\/)[\w-]{16,}/g,
  /(\bBearer )[\w.~+/=-]{16,}/gi,
  /([?&][\w-]{0,32}(?:password|secret|token|key)=)[^\s"\\&]+/gi,
];

/** Masks passwords in URLs, the codes of links, and bearer tokens, in text or in a line of JSON. */
export function maskSecrets(line: string): string {
  return QUOTED_SECRETS.reduce((text, secret) => text.replace(secret, '$1***'), line);
}
