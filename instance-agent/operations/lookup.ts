import { checkAccess, readRule, type Rule } from '../../contracts/access.ts';
import { holderMark, isHeldBy, mintedAt } from '../../contracts/call-id.ts';
import type { OperationReport } from '../../contracts/operations.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { scopesCover } from '../../contracts/scopes.ts';
import type { Instance } from '../instance.ts';
import { actorOf } from '../people/people.ts';
import type { Caller } from '../sources/source.ts';
import { cancelOperation, reportOf } from './reports.ts';
import type { Runtime } from './runtime.ts';
import type { OperationRow } from './store.ts';

/** The same for an id that does not exist and one that is someone else's. */
export const NOT_YOURS = refuse('operation_unknown', 'You have no operation with that id.');

/** Arguments, results and a server's words go only to their caller, under a token that covers that source. */
export function mayRead(
  { member, scopes }: Caller,
  { personId, source }: Pick<OperationRow, 'personId' | 'source'>,
): boolean {
  return personId === member.id && !checkAccess(member, scopes, readRule(source), '');
}

/** How far back the journal can be believed to have every call. */
export interface History {
  readonly retentionMs: number;
  /** Calls from before a restore, or from another folder, may have left no trace here. `HistoryStart` moves it. */
  startsAt: number;
  /** An earlier call may have gone to an agent on a copy of this folder. The gateway tells it on each connect. */
  soleSince: number;
}

/** Whether the instance's history reaches back far enough to know that it has never seen this id. */
export function isWithinHistory(id: string, { retentionMs, startsAt }: History): boolean {
  return mintedAt(id) > Date.now() - retentionMs && mintedAt(id) >= startsAt;
}

export interface LookupOptions {
  instanceId: string;
  instance: Instance;
  runtime: Runtime;
  history: History;
}

/** Finds operations for callers: their own, and for managers everyone's. */
export class Lookup {
  readonly #options: LookupOptions;

  constructor(options: LookupOptions) {
    this.#options = options;
  }

  /** A row for an operation that has one, or is running and can be given one. */
  async find(caller: Caller, id: string): Promise<OperationRow | Refusal | undefined> {
    const { instance, runtime } = this.#options;
    const visible = (personId: string | null): boolean =>
      personId === caller.member.id || caller.member.role === 'manager';
    const running = runtime.live.get(id);
    if (running && !visible(running.caller.member.id)) return NOT_YOURS;
    if (running) await runtime.record(running).catch(() => {});
    const row = instance.operations.get(id);
    if (row) return visible(row.personId) ? row : NOT_YOURS;
    return running && refuse('journal_unavailable', 'The call is running, but the instance cannot write its journal.');
  }

  /**
   * Like `find`, and settles an id of the caller's that has never arrived: it is closed on disk first, so that after
   * the answer `not_started` a late copy of the call cannot run. Nothing is known of an id from before the history.
   */
  async settle(caller: Caller, id: string): Promise<OperationRow | Refusal | 'unknown'> {
    const { instanceId, instance, runtime, history } = this.#options;
    const found = await this.find(caller, id);
    if (found) return found;
    if (!isHeldBy(id, holderMark(instanceId, caller.member.accountId))) return NOT_YOURS;
    if (!isWithinHistory(id, history) || mintedAt(id) < history.soleSince) return 'unknown';
    const author = { actor: actorOf(caller.member), via: caller.via, operationId: id };
    await runtime.refuse(author, {}, refuse('never_started', 'No write began under this id, and now none can.'));
    return instance.operations.get(id) ?? refuse('journal_unavailable', 'The instance cannot write its journal.');
  }

  /** As this caller may see it. */
  report(caller: Caller, row: OperationRow): OperationReport {
    const report = reportOf(this.#options.instance, this.#options.runtime.live, row);
    if (mayRead(caller, row)) return report;
    const { progress } = report;
    return {
      ...report,
      reason: undefined,
      progress: progress && { progress: progress.progress, total: progress.total },
    };
  }

  /** Stopping a write is a change, so it takes a token that could have made it. */
  async cancel(caller: Caller, id: string): Promise<OperationRow | Refusal | 'unknown'> {
    const { instance, runtime } = this.#options;
    const row = await this.settle(caller, id);
    if (row === 'unknown' || isRefusal(row) || row.endedSeq !== null) return row;
    const access: Rule['access'] = row.access ?? 'write';
    if (
      !scopesCover(caller.scopes, access, row.source ?? '') &&
      !(row.source === null && caller.scopes.includes('manage'))
    ) {
      return refuse(
        'insufficient_scope',
        `Cancelling this call needs the scope "${access}" or "${access}:${row.source}".`,
      );
    }
    const { member, via } = caller;
    // The cancel holds in memory even if the journal cannot take it.
    await cancelOperation(
      instance,
      runtime.live,
      row.id,
      { actor: actorOf(member), via },
      `${member.name} cancelled the call.`,
    ).catch(() => {});
    return row;
  }
}
