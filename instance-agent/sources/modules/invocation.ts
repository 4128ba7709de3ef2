import { z } from 'zod';
import { describeError } from '../../../contracts/failure.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import type { Ending } from '../../../contracts/operations.ts';
import { DomainName } from '../../../contracts/record.ts';
import { errorResult } from '../../../contracts/results.ts';
import { traceIn } from '../../../contracts/trace.ts';
import { actorOf } from '../../people/people.ts';
import type { Receipt } from '../../usage/receipt.ts';
import type { Call } from '../source.ts';
import { checked } from './checked.ts';
import type { Host } from './host.ts';
import type { QueryContext } from './kit.ts';
import type { Declared } from './load.ts';
import { recordUsage } from './receipts.ts';
import { resultOf } from './results.ts';
import { asAgent, asModule, currentScope, type Scope } from './scope.ts';

/** An error's message is cut here on its way to the caller. The owner's log has all of it. */
const MAX_MESSAGE_LENGTH = 4000;

const Progress = z.object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() });

const ABORT = Symbol('abort');

/** A signal is costly to make, and most calls never look at theirs. All contexts share one getter, as V8 keeps each for long. */
const LAZY_SIGNAL = {
  enumerable: true,
  get(this: { [ABORT]: AbortController }): AbortSignal {
    return this[ABORT].signal;
  },
};

/** How a piece of a module's code ended. A stray error is one that escaped from a timer or a promise beside it. */
export type Attempt<Value> = { value: Value } | { error: unknown; stray?: true };

/** One call of a module's tool: what a query, a mutation and an operation share. */
export class Invocation {
  readonly call: Call;
  readonly host: Host;
  readonly scope: Scope;
  readonly #tool: Declared;
  /** Each attempt that is under way, for a stray error to end. */
  readonly #attempts = new Set<(attempt: Attempt<never>) => void>();
  #strayed: Attempt<never> | undefined;
  readonly #abort = new AbortController();

  constructor(call: Call, name: string, tool: Declared, host: Host) {
    this.call = call;
    this.host = host;
    this.#tool = tool;
    const named = call.args.domain;
    const domain = tool.domain ?? (typeof named === 'string' ? DomainName.safeParse(named).data : undefined);
    this.scope = {
      cause: { author: call.author, module: host.module, tool: name, domain },
      onStray: (error) => {
        host.log.error({ err: error, callId: call.id }, `The module "${host.module}" let an error escape`);
        this.#strayed ??= { error, stray: true };
        for (const end of this.#attempts) end(this.#strayed);
        this.#signal(error);
      },
    };
    call.onCancel(() => this.#signal(call.signal.reason));
  }

  /** Runs the module's own code, until it ends or lets an error escape. */
  attempt<Value>(work: () => Value | Promise<Value>): Promise<Attempt<Value>> {
    return new Promise((end) => {
      if (this.#strayed) end(this.#strayed);
      this.#attempts.add(end);
      void asModule(this.scope, async () => {
        try {
          end({ value: await work() });
        } catch (error) {
          end({ error });
        }
        this.#attempts.delete(end);
      });
    });
  }

  /** Runs the tool with the context of a query, plus `extras`. */
  run(input: unknown, extras?: object): Promise<Attempt<JsonObject>> {
    const { run, output } = this.#tool;
    const context = Object.assign(this.#context(), extras);
    return this.attempt(async () => resultOf(await run(input, context), output, this.host.limits.resultBytes));
  }

  /** The scope of the step that the calling code is in, or else the call's. */
  innermostScope(): Scope {
    const scope = currentScope();
    return scope?.cause.author === this.call.author ? scope : this.scope;
  }

  /** Work that throws after a cancel has stopped as it was asked to. `known` says what it had done by then. */
  ending(attempt: Attempt<JsonObject>, known?: string): Ending {
    if ('value' in attempt) return { status: 'succeeded', result: attempt.value };
    const { cancelled, id } = this.call;
    const { error, stray } = attempt;
    if (cancelled !== undefined) {
      // After a stray error, `run` may still be going.
      return { status: stray && this.call.writes ? 'interrupted' : 'cancelled', reason: sentences(cancelled, known) };
    }
    if (!stray) this.host.log.error({ err: error, callId: id }, `A tool of the module "${this.host.module}" failed`);
    const message = describeError(error).slice(0, MAX_MESSAGE_LENGTH);
    return { status: 'failed', result: errorResult(`${message}\n${sentences(known, `Id: ${id}`)}`) };
  }

  #context(): QueryContext {
    const { call, host } = this;
    const { record } = host.instance;
    const context = {
      actor: actorOf(call.caller.member),
      operationId: call.id,
      trace: traceIn(call.params._meta),
      [ABORT]: this.#abort,
      record: {
        get: record.get.bind(record),
        list: record.list.bind(record),
        search: record.search.bind(record),
        history: record.history.bind(record),
      },
      progress(progress: number, total?: number, message?: string) {
        const parsed = checked(Progress, { progress, total, message }, 'progress');
        asAgent(() => call.progress(parsed));
      },
      usage: (receipt: Receipt) => recordUsage(host, this.innermostScope(), receipt),
    };
    return Object.defineProperty(context, 'signal', LAZY_SIGNAL) as typeof context & { signal: AbortSignal };
  }

  /** Listeners of the signal are the module's code, and may throw. */
  #signal(reason: unknown): void {
    asModule(this.scope, () => this.#abort.abort(reason));
  }
}

export function sentences(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
