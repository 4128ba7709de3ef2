import type { Outcome, RpcError } from './calls.ts';
import type { Actor } from './entry.ts';
import type { JsonObject } from './json.ts';
import { doubt, type Refusal } from './refusals.ts';
import { errorResult } from './results.ts';
import type { Status } from './statuses.ts';

/** How an operation ended. A `reason` is Postern's own sentence, and goes into the journal. */
export type Ending =
  | { status: 'succeeded' | 'failed'; result: JsonObject }
  | { status: 'failed'; error: RpcError }
  // The work is known to have stopped.
  | { status: 'cancelled'; reason: string }
  // The work was cut short, and may or may not have had its effect.
  | { status: 'interrupted'; reason: string }
  // Nothing ran, and nothing ever will under this id.
  | { status: 'not_started'; code: string; reason: string };

export function endedWith(result: JsonObject): Ending {
  return { status: result.isError === true ? 'failed' : 'succeeded', result };
}

export function notStarted({ code, message }: Refusal): Ending {
  return { status: 'not_started', code, reason: message };
}

export function outcomeOfEnding(
  ending: Ending,
  operationId: string,
): Outcome & { status: 'done' | 'error' | 'refused' | 'unknown' } {
  if ('result' in ending) return { status: 'done', result: ending.result };
  if ('error' in ending) return { status: 'error', error: ending.error };
  if (ending.status === 'cancelled')
    return { status: 'done', result: errorResult(`${ending.reason} Id: ${operationId}`) };
  if (ending.status === 'interrupted') return { ...doubt('interrupted', ending.reason), operationId };
  return { status: 'refused', code: ending.code, message: ending.reason, operationId };
}

export interface Progress {
  progress: number;
  total?: number | undefined;
  message?: string | undefined;
}

/** Where an operation stands. It holds no argument and no result. */
export interface OperationReport {
  status: Status;
  operationId: string;
  personId: string | null;
  actor: Actor | null;
  /** Null, like `source` and `access`, for an id that was closed before its call arrived. */
  tool: string | null;
  source: string | null;
  access: 'read' | 'write' | null;
  startedAt: string;
  endedAt?: string | undefined;
  progress?: Progress | undefined;
  code?: string | undefined;
  reason?: string | undefined;
}
