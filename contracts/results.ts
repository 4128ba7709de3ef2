/* How an outcome reads to a model, as the result of a tool. */
import { stringifyExact } from './exact-json.ts';
import type { JsonObject } from './json.ts';

export const OUTCOME_META = 'postern/outcome';
export const IDEMPOTENCY_META = 'postern/idempotencyKey';

export function textResult(text: string): JsonObject {
  return { content: [{ type: 'text', text }] };
}

export function errorResult(text: string): JsonObject {
  return { ...textResult(text), isError: true };
}

/** Many clients show a model only the text, so the value goes there too, followed by any `advice`. */
export function structuredResult(value: object, ...advice: string[]): JsonObject {
  const content = [stringifyExact(value), ...advice].map((text) => ({ type: 'text', text }));
  return { content, structuredContent: value };
}

export function runningResult({
  operationId,
  awaitingApproval,
}: {
  operationId: string;
  awaitingApproval?: boolean | undefined;
}): JsonObject {
  if (awaitingApproval) {
    return structuredResult(
      { status: 'awaiting_approval', operationId },
      'A manager of the instance has to approve this call before it runs. Do not repeat it: tell the user, and call op_status with this operationId later.',
    );
  }
  return structuredResult(
    { status: 'running', operationId },
    'The call is still running. Do not repeat it: call op_status with this operationId and waitSeconds to get its result.',
  );
}

interface Explained {
  status: 'refused' | 'unknown';
  code: string;
  message: string;
  scope?: string | undefined;
}

export function explain({ status, code, message }: Explained, id: string): string {
  return `${status === 'refused' ? 'Refused' : 'Outcome unknown'} (${code}): ${message} Id: ${id}`;
}

/** Has no `structuredContent`: older clients check that against the tool's schema even in an error. */
export function explainedResult(outcome: Explained, operationId: string): JsonObject {
  const { status, code, scope } = outcome;
  return {
    ...errorResult(explain(outcome, operationId)),
    _meta: { [OUTCOME_META]: { status, code, operationId, scope } },
  };
}
