import type { Logger } from 'pino';
import type { Outcome } from '../../contracts/calls.ts';
import type { JsonObject } from '../../contracts/json.ts';
import { callFields } from '../../contracts/logging.ts';

export interface CallMeter {
  callBegan(): void;
  callEnded(outcome: Outcome, ms: number): void;
}

/** Notes that a call has begun, and returns the function to call with its outcome. */
export type CallWatch = (callId: string, request: { method: string; params: JsonObject }) => (outcome: Outcome) => void;

/** Counts each call, and logs how it ended: as a warning if that is unknown, and otherwise only for debugging. */
export function watchCalls(log: Logger, meter?: CallMeter): CallWatch {
  return (callId, request) => {
    const beganAt = performance.now();
    meter?.callBegan();
    return (outcome) => {
      const ms = performance.now() - beganAt;
      meter?.callEnded(outcome, ms);
      const level = outcome.status === 'unknown' ? 'warn' : 'debug';
      if (!log.isLevelEnabled(level)) return;
      log[level]({ ...callFields(callId, request, outcome), ms: Math.round(ms) }, 'A call ended');
    };
  };
}
