/* How a step ended, as JSON. The first run reads it back just as a replay does, so the two cannot differ. */
import { describeError } from '../../../contracts/failure.ts';
import type { JsonObject } from '../../../contracts/json.ts';

export type StepOutcome = { value?: unknown } | { error: JsonObject };

/** Throws if JSON cannot carry the value, or it is over the limit. */
export function returned(value: unknown, resultBytes: number): StepOutcome {
  const json = JSON.stringify({ value });
  if (Buffer.byteLength(json) > resultBytes) {
    throw new RangeError(`A step's value is over the limit of ${resultBytes} bytes (resultBytes).`);
  }
  return JSON.parse(json) as StepOutcome;
}

/** Keeps what code tells errors apart by: the name, the message and plain fields such as `code` or `status`. */
export function threw(error: unknown): StepOutcome {
  const message = describeError(error);
  if (!(error instanceof Error)) return { error: { message } };
  const plain = Object.entries(error).filter(
    ([, field]) => typeof field === 'string' || typeof field === 'boolean' || Number.isFinite(field),
  );
  return { error: { ...Object.fromEntries(plain), name: error.name, message, stack: error.stack } };
}

export function relive(outcome: StepOutcome): unknown {
  if ('error' in outcome) throw Object.assign(new Error(), outcome.error);
  return outcome.value;
}
