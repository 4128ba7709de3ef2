/* What the callers of a run saw, and what the instances have to show for it. Plain data. */
import type { Entry } from '../../contracts/entry.ts';
import type { Status } from '../../contracts/statuses.ts';

/** What came back for one request. A lost connection is `unknown` without an id. */
export interface Answer {
  status: 'done' | 'refused' | 'unknown' | 'running' | 'failed';
  code?: string | undefined;
  operationId?: string | undefined;
  /** The value in a result. */
  value?: Record<string, unknown> | undefined;
}

/** What `op_status` or `op_cancel` said. */
export interface Report {
  operationId: string;
  status: Status;
  cancelling?: boolean;
}

/** One thing that one person wanted done. */
export interface Write {
  /** Unique in the run. It is in the arguments, the result, the journal and every effect. */
  key: string;
  kind: string;
  instance: string;
  person: string;
  /** False if the person's role does not allow it. */
  allowed: boolean;
  /** The effects that it has when it runs to its end. */
  parts: string[];
  /** Several if it was repeated under an idempotency key. */
  answers: Answer[];
  reports: Report[];
}

export interface Effect {
  key: string;
  part: string;
  person: string | undefined;
}

export interface Evidence {
  instance: string;
  journal: Entry[];
  /** The log that the tools keep themselves. */
  effects: Effect[];
  /** Whether `journal verify` passed. */
  intact: boolean;
  /** A digest of each projection's table, before and after `journal rebuild`. */
  live: Record<string, string>;
  rebuilt: Record<string, string>;
}

/** The key in the journal's summary of a call's arguments. */
export function keyInSummary(summary: unknown): string | undefined {
  return /\bkey=(\S+)/.exec(String(summary))?.[1];
}

export function succeeded({ answers, reports }: Write): boolean {
  return answers.some(({ status }) => status === 'done') || reports.some(({ status }) => status === 'succeeded');
}
