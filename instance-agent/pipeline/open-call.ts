import type { CallEvent, ClientContext, Question } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { isQuieter } from '../../contracts/logging.ts';
import { missingCapability } from '../../contracts/questions.ts';
import { within } from '../../contracts/waiting.ts';
import type { Operation, Watcher } from '../operations/operation.ts';
import type { Caller } from '../sources/source.ts';

/** A call passes on at most this many notifications a second, so that a chatty server cannot fill the channel. */
const NOTIFICATIONS_A_SECOND = 500;

/** Why a call stopped waiting. */
export type Waited = 'ended' | 'unrecorded' | 'asking' | 'time' | 'withdrawn';

/** A request that has not been answered yet. The operation that it waits on may outlive it. */
export class OpenCall {
  readonly id: string;
  readonly caller: Caller;
  readonly client: ClientContext;
  readonly params: JsonObject;
  readonly #emit: (event: CallEvent) => void;
  #interrupt: ((waited: Waited) => void) | undefined;
  #interrupted: Waited | undefined;
  #second = 0;
  #notified = 0;

  constructor(
    id: string,
    caller: Caller,
    request: { client: ClientContext; params: JsonObject },
    emit: (event: CallEvent) => void,
  ) {
    this.id = id;
    this.caller = caller;
    this.client = request.client;
    this.params = request.params;
    this.#emit = emit;
  }

  /** Ends the wait, or the next one if there is none yet. */
  interrupt(waited: 'time' | 'withdrawn'): void {
    this.#interrupted = waited;
    this.#interrupt?.(waited);
  }

  /** The questions of an operation that this call's client may be asked: only its own person's, and only if it can. */
  answerable(operation: Operation): [key: string, question: Question][] {
    if (operation.questions.size === 0 || operation.caller.member.id !== this.caller.member.id) return [];
    return [...operation.questions]
      .filter(([, { question }]) => !missingCapability(question, this.client.capabilities))
      .map(([key, { question }]) => [key, question]);
  }

  /**
   * Waits on an operation for up to `waitMs`. The clock stands still while the person is looking at a question.
   * `quietly` passes on neither notifications nor questions. `as a task` does not wait for work that will be long.
   */
  wait(operation: Operation, waitMs: number, manner?: 'quietly' | 'as a task'): Promise<Waited> {
    const quietly = manner === 'quietly';
    return new Promise((resolve) => {
      const asked = new WeakSet<Question>();
      let timer: NodeJS.Timeout | undefined;
      const settle = (waited: Waited): void => {
        clearTimeout(timer);
        operation.watchers.delete(watcher);
        if (waited === 'time') this.#interrupted = undefined;
        resolve(waited);
      };
      const watcher: Watcher = {
        onEvent: quietly ? () => {} : (event) => this.#pass(event),
        onChange: () => {
          if (operation.ending) return settle('ended');
          if (operation.unrecorded) return settle('unrecorded');
          if (operation.long && manner === 'as a task') return settle('time');
          const questions = quietly ? [] : this.answerable(operation);
          if (questions.length === 0) return void (timer ??= setTimeout(settle, waitMs, 'time'));
          if (!this.client.takesRequests) return settle('asking');
          clearTimeout(timer);
          timer = undefined;
          for (const [key, question] of questions) {
            if (!asked.has(question)) this.#emit({ kind: 'question', operationId: operation.id, key, question });
            asked.add(question);
          }
        },
      };
      operation.watchers.add(watcher);
      this.#interrupt = settle;
      if (this.#interrupted) settle(this.#interrupted);
      else watcher.onChange();
    });
  }

  /** Waits up to `waitMs` for `listen` to call back. It returns the function that stops it listening. */
  async pause(waitMs: number, listen: (resume: () => void) => () => void): Promise<void> {
    if (this.#interrupted) return;
    let stopListening = (): void => {};
    await within(
      waitMs,
      new Promise<unknown>((resolve) => {
        this.#interrupt = resolve;
        stopListening = listen(() => resolve(undefined));
      }),
    );
    stopListening();
  }

  #pass(event: CallEvent & { kind: 'notification' }): void {
    const { _meta } = this.params;
    if (event.method === 'notifications/progress' && !(isJsonObject(_meta) && 'progressToken' in _meta)) return;
    // A client of the 2026 era hears logs only if it asks. An older one hears all until it sets a level.
    const level = this.client.logLevel ?? (this.client.takesRequests ? 'debug' : undefined);
    if (event.method === 'notifications/message' && (!level || isQuieter(level, event.params.level))) return;
    const second = Math.floor(performance.now() / 1000);
    if (second !== this.#second) [this.#second, this.#notified] = [second, 0];
    if (this.#notified++ < NOTIFICATIONS_A_SECOND) this.#emit(event);
  }
}
