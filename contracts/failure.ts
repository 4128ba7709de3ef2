/**
 * Something a person can mend, such as a mistyped name or a locked folder. The message names cause and remedy, and
 * is shown without a stack trace. Any other thrown error is a bug or broken infrastructure.
 */
export class Failure extends Error {
  override name = 'Failure';
}

/** The message of whatever was thrown, with its causes, for a log line or a sentence. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own = error instanceof AggregateError && !error.message ? describeError(error.errors[0]) : error.message;
  return error.cause instanceof Error && !(error instanceof Failure) ? `${own}: ${describeError(error.cause)}` : own;
}
