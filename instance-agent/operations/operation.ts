import Database from 'better-sqlite3';
import type { OPEN_STATUSES } from '../../contracts/statuses.ts';
import type { Rule } from '../../contracts/access.ts';
import { type CallEvent, type ClientContext, type Question, RPC_ERRORS } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { type Ending, notStarted, type Progress } from '../../contracts/operations.ts';
import { missingCapability } from '../../contracts/questions.ts';
import type { Refusal } from '../../contracts/refusals.ts';
import type { Journal, Transaction } from '../../journal/journal.ts';
import { actorOf, type Author } from '../people/people.ts';
import type { Answer, Call, Caller, Tool } from '../sources/source.ts';
import type { OperationStore } from './store.ts';

/** A source that asks more at once is in a loop. */
const MAX_OPEN_QUESTIONS = 32;

/** Something that can be called, under the name and rule that the catalogue gave it. */
export interface Callable extends Pick<Tool, 'run' | 'resumable' | 'progressMade'> {
  name: string;
  rule: Rule;
  /** Each call waits for a manager's approval. */
  asks?: boolean;
}

export interface Request {
  id: string;
  callable: Callable;
  caller: Caller;
  client: ClientContext;
  params: JsonObject;
  /** The digest of the caller's idempotency key. */
  idempotencyKey?: string | undefined;
}

export interface Watcher {
  onEvent(event: CallEvent & { kind: 'notification' }): void;
  /** The operation has ended, or its questions have changed. */
  onChange(): void;
}

export interface OperationDependencies {
  journal: Journal;
  store: OperationStore;
  questionMs: number;
  /** Logs why the journal could not take a call's change, and gives the refusal for that. */
  unjournalled: (operation: Operation, error: unknown) => Refusal;
}

/** Thrown into work that tries to go on after its call was cancelled or has ended. */
export class Stopped extends Error {
  override name = 'Stopped';
}

/** A call that is running in this process. It belongs to no connection: any number of them may watch it, or none. */
export class Operation implements Call {
  readonly id: string;
  readonly callable: Callable;
  readonly caller: Caller;
  readonly client: ClientContext;
  readonly params: JsonObject;
  readonly args: JsonObject;
  readonly author: Author;
  readonly writes: boolean;
  readonly idempotencyKey: string | undefined;
  startedAt = Date.now();
  readonly watchers = new Set<Watcher>();
  readonly questions = new Map<string, { question: Question; settle: (answer: Answer) => void }>();
  status: (typeof OPEN_STATUSES)[number] = 'running';
  /** For a call that needs approval: when the request lapses, and when it was granted. */
  approveBy: number | undefined;
  approvedAt: number | undefined;
  /** Set once a caller has been given its handle instead of its outcome. */
  handedOff = false;
  lastProgress: Progress | undefined;
  cancelled: string | undefined;
  /** Resolves once `call.started` is on disk. Absent for a read that has not needed it. */
  recorded: Promise<unknown> | undefined;
  /** Set when `call.finished` went into the same transaction as the work. */
  concluded: Ending | undefined;
  /** Set once its source has said that the work will take long. */
  long = false;
  /** Set when an earlier run of the agent had already begun the work. */
  adopted = false;
  /** Set once the work has returned. Nothing commits after that. */
  returned = false;
  /** Set while the outcome is known and the journal cannot take it. */
  unrecorded = false;
  /** Set once the outcome may be told. */
  ending: Ending | undefined;
  readonly #dependencies: OperationDependencies;
  readonly #cancelListeners = new Set<() => void>();
  #abort: AbortController | undefined;

  constructor({ id, callable, caller, client, params, idempotencyKey }: Request, dependencies: OperationDependencies) {
    this.id = id;
    this.callable = callable;
    this.caller = caller;
    this.client = client;
    this.params = params;
    this.idempotencyKey = idempotencyKey;
    this.args = isJsonObject(params.arguments) ? params.arguments : {};
    this.author = { actor: actorOf(caller.member), via: caller.via, operationId: id };
    this.writes = callable.rule.access === 'write';
    this.#dependencies = dependencies;
  }

  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    if (this.cancelled !== undefined) this.#abort.abort(new Stopped(this.cancelled));
    return this.#abort.signal;
  }

  onCancel(listener: () => void): () => void {
    this.#cancelListeners.add(listener);
    return () => void this.#cancelListeners.delete(listener);
  }

  /** `reason` is a sentence that says who or what cancelled. The first one stands. */
  cancel(reason: string): void {
    if (this.cancelled !== undefined || this.returned) return;
    this.cancelled = reason;
    this.#abort?.abort(new Stopped(reason));
    for (const listener of this.#cancelListeners) listener();
    this.#dropQuestions(reason);
  }

  progress(progress: Progress): void {
    if (this.#stopped()) return;
    this.lastProgress = progress;
    this.notify('notifications/progress', { ...progress });
  }

  notify(method: string, params: JsonObject): void {
    if (this.#stopped()) return;
    for (const watcher of this.watchers) watcher.onEvent({ kind: 'notification', method, params });
  }

  ask(key: string, question: Question): Promise<Answer> {
    if (missingCapability(question, this.client.capabilities)) {
      return Promise.resolve(unanswered(`The client does not support ${question.method}.`, RPC_ERRORS.methodNotFound));
    }
    if (this.#stopped() || this.questions.size >= MAX_OPEN_QUESTIONS) {
      return Promise.resolve(unanswered('The call takes no more questions.'));
    }
    return new Promise((resolve) => {
      const timer = setTimeout(() => settle(unanswered('Nobody answered in time.')), this.#dependencies.questionMs);
      const settle = (answer: Answer): void => {
        clearTimeout(timer);
        this.questions.delete(key);
        resolve(answer);
        this.announce();
      };
      this.questions.set(key, { question, settle });
      // Questions asked together reach the client together.
      queueMicrotask(() => this.announce());
    });
  }

  withdrawQuestion(key: string): void {
    this.questions.get(key)?.settle(unanswered('The question was withdrawn.'));
  }

  expectLong(): void {
    this.long = true;
    this.announce();
  }

  commit<Value>(work: (tx: Transaction) => Value): Promise<Value> {
    return this.#dependencies.journal.commit((tx) => {
      if (this.#stopped()) throw new Stopped(this.cancelled ?? 'The call has ended.');
      return work(tx);
    });
  }

  async conclude(work: (tx: Transaction) => Ending): Promise<Ending> {
    try {
      this.concluded = await this.commit((tx) => {
        const ending = work(tx);
        this.#dependencies.store.finish(tx, this.author, this.callable.name, ending);
        return ending;
      });
      return this.concluded;
    } catch (error) {
      // A disk can have room for the intent and none for the change.
      if (error instanceof Database.SqliteError) return notStarted(this.#dependencies.unjournalled(this, error));
      throw error;
    }
  }

  end(ending: Ending): void {
    this.ending = ending;
    this.#dropQuestions('The call has ended.');
    this.announce();
  }

  /** Resolves at the end, or after `waitMs` if that is given. */
  whenEnded(waitMs?: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.ending) return resolve();
      const settle = (): void => {
        clearTimeout(timer);
        this.watchers.delete(watcher);
        resolve();
      };
      const timer = waitMs === undefined ? undefined : setTimeout(settle, waitMs);
      const watcher: Watcher = { onEvent: () => {}, onChange: () => this.ending && settle() };
      this.watchers.add(watcher);
    });
  }

  announce(): void {
    for (const watcher of this.watchers) watcher.onChange();
  }

  #stopped(): boolean {
    return this.cancelled !== undefined || this.returned;
  }

  #dropQuestions(reason: string): void {
    for (const { settle } of this.questions.values()) settle(unanswered(reason));
  }
}

function unanswered(message: string, code: number = RPC_ERRORS.internal): Answer {
  return { error: { code, message } };
}
