import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Rule } from '../../contracts/access.ts';
import { InFlight } from '../../contracts/in-flight.ts';
import type { JsonObject } from '../../contracts/json.ts';
import type { Limits } from '../../contracts/limits.ts';
import { type Ending, notStarted } from '../../contracts/operations.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { errorResult } from '../../contracts/results.ts';
import { summarize } from '../../contracts/summary.ts';
import type { Journal } from '../../journal/journal.ts';
import type { Author } from '../people/people.ts';
import { Operation, type OperationDependencies, type Request, Stopped } from './operation.ts';
import { Slots } from './slots.ts';
import type { OperationRow, OperationStore } from './store.ts';

/** An outcome that the journal could not take is offered again this often. */
const RECORD_RETRY_MS = 500;

/** From this many open calls, an entry waits a moment to share its commit. */
const CROWD = 8;

const UNJOURNALLED = refuse('journal_unavailable', 'The instance cannot write its journal, so it runs no writes.');

/** What is stored beside `call.started`: all that it takes to run the call again, if it may be. */
export interface StoredRequest {
  params: JsonObject;
  accountId: string;
  scopes: readonly string[];
  grant?: string | undefined;
  roleCap?: Rule['role'] | undefined;
  resumable?: boolean | undefined;
}

export interface RuntimeOptions {
  journal: Journal;
  store: OperationStore;
  limits: Limits;
  log: Logger;
}

/** Runs every call of every source. A write is on disk before it is dispatched, and its outcome before it is told. */
export class Runtime {
  readonly live = new InFlight<string, Operation>();
  /** The live operations that have an idempotency key, by its digest. */
  readonly keyed = new Map<string, Operation>();
  readonly #options: RuntimeOptions;
  readonly #dependencies: OperationDependencies;
  readonly #slots = new Map<string | null, Slots>();
  /** What to call when a manager has decided on each operation that waits for it. */
  readonly #undecided = new Map<string, () => void>();
  #draining = false;
  #closed = false;

  constructor(options: RuntimeOptions) {
    this.#options = options;
    this.#dependencies = {
      journal: options.journal,
      store: options.store,
      questionMs: options.limits.questionMs,
      unjournalled: this.#unjournalled.bind(this),
    };
    options.journal.onCommitted((entries) => {
      for (const { type, operationId = '' } of entries)
        if (type.startsWith('approval.')) this.#undecided.get(operationId)?.();
    });
  }

  /** Starts an authorized call. A read is journalled only if `journalled` says so, or once it is handed off. */
  start(request: Request, journalled: boolean): Operation {
    const operation = this.#enter(request);
    const slots = operation.writes ? this.#slotsOf(request.callable.rule) : undefined;
    const { asks = false } = request.callable;
    if (asks) {
      operation.status = 'awaiting_approval';
      operation.approveBy = Date.now() + this.#options.limits.approvalMs;
    } else if (slots && !slots.tryTake()) operation.status = 'queued';
    void this.#drive(operation, slots, operation.writes || asks || journalled);
    return operation;
  }

  /** Takes up an operation that an earlier run journalled and did not finish. */
  adopt(request: Request, row: OperationRow, approveBy: number | undefined): void {
    const operation = this.#enter({ ...request, idempotencyKey: row.idempotencyKey ?? undefined });
    operation.recorded = Promise.resolve();
    operation.startedAt = Date.parse(row.startedAt);
    operation.adopted = row.status === 'running';
    if (row.reason !== null) operation.cancel(row.reason);
    const slots = operation.writes ? this.#slotsOf(request.callable.rule) : undefined;
    if (operation.adopted) slots?.seize();
    else operation.status = row.status === 'awaiting_approval' ? row.status : 'queued';
    operation.approveBy = approveBy;
    operation.approvedAt = approveBy && Date.now();
    operation.handedOff = true;
    void this.#drive(operation, slots, false);
  }

  /** Puts `call.started` on disk, once. Rejects if the journal cannot take it. */
  record(operation: Operation): Promise<unknown> {
    const { journal, store } = this.#options;
    const { id, callable, caller, params, status, idempotencyKey, approveBy } = operation;
    operation.recorded ??= journal.commit((tx) => {
      if (store.get(id)) throw new Stopped('This call was closed as not started before it arrived.');
      const { source, access } = callable.rule;
      const expiresAt = approveBy && new Date(approveBy).toISOString();
      const data = {
        tool: callable.name,
        source,
        access,
        status,
        expiresAt,
        idempotencyKey,
        summary: summarize(operation.args),
      };
      const stored: StoredRequest = {
        params,
        accountId: caller.member.accountId,
        scopes: caller.scopes,
        grant: caller.grant,
        roleCap: caller.roleCap,
        resumable: callable.resumable,
      };
      store.appendWith(tx, { ...operation.author, type: 'call.started', data }, stored);
    }, this.#company());
    // A read goes on without its entry, and may try again.
    operation.recorded.catch(() => (operation.recorded = undefined));
    return operation.recorded;
  }

  /** Journals that a call will never run under this id. Resolves false if the journal could not take that. */
  async refuse(author: Author, called: { tool?: string } & Partial<Rule>, refusal: Refusal): Promise<boolean> {
    const { journal, store, log } = this.#options;
    const data = { tool: called.tool, source: called.source, access: called.access, ...notStarted(refusal) };
    try {
      await journal.commit(
        (tx) => store.get(author.operationId ?? '') ?? tx.append({ ...author, type: 'call.refused', data }),
      );
      return true;
    } catch (error) {
      log.error({ err: error, callId: author.operationId }, 'A refusal could not be journalled');
      return false;
    }
  }

  /** Resolves once the operations that a source has now have ended. */
  whenIdle(source: string): Promise<unknown> {
    const own = [...this.live.values()].filter(
      ({ callable, status }) => callable.rule.source === source && status !== 'awaiting_approval',
    );
    return Promise.all(own.map((operation) => operation.whenEnded()));
  }

  /** Waits up to `graceMs` for the running operations to end. Queued ones are left for the next start. */
  async drain(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    this.#draining = true;
    const busy = () => [...this.live.values()].some(({ status, returned }) => status === 'running' || returned);
    while (busy() && performance.now() < deadline) await sleep(20);
  }

  /** From now on nothing is journalled: what is unfinished is left for the next start to settle. */
  close(): void {
    this.#closed = true;
    for (const operation of this.live.values()) operation.returned = true;
  }

  #enter(request: Request): Operation {
    const operation = new Operation(request, this.#dependencies);
    this.live.set(operation.id, operation);
    if (operation.idempotencyKey) this.keyed.set(operation.idempotencyKey, operation);
    return operation;
  }

  async #drive(operation: Operation, slots: Slots | undefined, journalled: boolean): Promise<void> {
    const refusal = journalled ? await this.#admit(operation) : undefined;
    let ending = refusal
      ? notStarted(refusal)
      : operation.status === 'awaiting_approval' && (await this.#decision(operation));
    ending ||= operation.status === 'queued' && (await this.#wait(operation, slots));
    ending ||= await this.#run(operation);
    operation.returned = true;
    if (operation.status === 'running') slots?.release();
    if (operation.recorded && !operation.concluded) await this.#recordEnding(operation, ending);
    if (this.#closed) return;
    this.live.delete(operation.id);
    if (operation.idempotencyKey) this.keyed.delete(operation.idempotencyKey);
    operation.end(ending);
  }

  async #admit(operation: Operation): Promise<Refusal | undefined> {
    try {
      await this.record(operation);
      return undefined;
    } catch (error) {
      return error instanceof Stopped ? refuse('never_started', error.message) : this.#unjournalled(operation, error);
    }
  }

  /** Waits for a manager. Returns an ending unless they approve. */
  async #decision(operation: Operation): Promise<Ending | false> {
    const { store } = this.#options;
    if (operation.cancelled === undefined) {
      await new Promise<void>((resolve) => {
        this.#undecided.set(operation.id, resolve);
        operation.onCancel(resolve);
      });
      this.#undecided.delete(operation.id);
    }
    const row = store.get(operation.id);
    if (row?.endedSeq) return store.endingOf(row);
    if (row?.status !== 'queued') return cancelledBeforeDispatch(operation);
    operation.status = 'queued';
    operation.approvedAt = Date.now();
    return false;
  }

  /** Waits for a slot. Returns an ending if the operation is not to run after all. */
  async #wait(operation: Operation, slots: Slots | undefined): Promise<Ending | false> {
    if (slots && !(await slots.take(operation))) return cancelledBeforeDispatch(operation);
    // A write begun now could be cut short, and its outcome lost. Left queued, it runs after the next start.
    if (this.#draining) return new Promise(() => {});
    operation.status = 'running';
    try {
      const draft = { ...operation.author, type: 'call.dispatched', data: { tool: operation.callable.name } };
      await operation.commit((tx) => tx.append(draft));
      return false;
    } catch (error) {
      return error instanceof Stopped
        ? cancelledBeforeDispatch(operation)
        : notStarted(this.#unjournalled(operation, error));
    }
  }

  async #run(operation: Operation): Promise<Ending> {
    if ((operation.cancelled !== undefined && !operation.adopted) || this.#closed)
      return cancelledBeforeDispatch(operation);
    try {
      return await operation.callable.run(operation);
    } catch (error) {
      if (error instanceof Stopped) return { status: 'cancelled', reason: error.message };
      this.#options.log.error({ err: error, callId: operation.id }, 'A tool failed unexpectedly');
      const result = errorResult(`The tool failed unexpectedly. The owner's log has the cause. Id: ${operation.id}`);
      return operation.concluded ?? { status: 'failed', result };
    }
  }

  async #recordEnding(operation: Operation, ending: Ending): Promise<void> {
    const { journal, store, log } = this.#options;
    while (!this.#closed) {
      try {
        // A read whose hand-off could not be journalled has no row to finish.
        return await journal.commit((tx) => {
          if (store.isOpen(operation.id)) store.finish(tx, operation.author, operation.callable.name, ending);
        }, this.#company());
      } catch (error) {
        if (!operation.unrecorded)
          log.error({ err: error, callId: operation.id }, 'An outcome could not be journalled');
        operation.unrecorded = true;
        operation.announce();
        await sleep(RECORD_RETRY_MS);
      }
    }
  }

  /** With many calls under way, more entries are about to come. A few calls wait for nothing. */
  #company(): number {
    const underWay = this.live.size - this.#undecided.size;
    return underWay < CROWD ? 1 : underWay / 2;
  }

  #unjournalled({ id }: Operation, error: unknown): Refusal {
    this.#options.log.error({ err: error, callId: id }, 'The journal cannot be written, so a call was refused');
    return UNJOURNALLED;
  }

  /** Each source has its own, so that the backlog of one does not hold up the others. */
  #slotsOf({ source }: Rule): Slots {
    let slots = this.#slots.get(source);
    if (!slots) this.#slots.set(source, (slots = new Slots(this.#options.limits.runningOperations)));
    return slots;
  }
}

export function cancelledBeforeDispatch({
  cancelled = 'The agent stopped.',
}: {
  cancelled?: string | undefined;
}): Ending {
  return { status: 'cancelled', reason: `${cancelled} It had not begun, so nothing changed.` };
}
