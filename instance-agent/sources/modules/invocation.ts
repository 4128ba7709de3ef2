import { z } from 'zod';
import { describeError } from '../../../contracts/failure.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import type { Ending } from '../../../contracts/operations.ts';
import { DomainName } from '../../../contracts/record.ts';
import { errorResult } from '../../../contracts/results.ts';
import { traceIn } from '../../../contracts/trace.ts';
import { actorOf } from '../../people/people.ts';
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

/** How a piece of a module's code ended. A stray error is one that escaped from a timer or a promise beside it. */
export type Attempt<Value> = { value: Value } | { error: unknown; stray?: true };

/** One call of a module's tool: what a query, a mutation and an operation share. */
export class Invocation {
  readonly call: Call;
  readonly host: Host;
  readonly scope: Scope;
  readonly #tool: Declared;
  readonly #abort = new AbortController();
  readonly #strayed: Promise<Attempt<never>>;

  constructor(call: Call, name: string, tool: Declared, host: Host) {
    this.call = call;
    this.host = host;
    this.#tool = tool;
    let fail: (attempt: Attempt<never>) => void;
    this.#strayed = new Promise((resolve) => (fail = resolve));
    const domain = tool.domain ?? DomainName.safeParse(call.args.domain).data;
    this.scope = {
      cause: { author: call.author, module: host.module, tool: name, domain },
      onStray: (error) => {
        host.log.error({ err: error, callId: call.id }, `The module "${host.module}" let an error escape`);
        fail({ error, stray: true });
        this.#signal(error);
      },
    };
    call.onCancel(() => this.#signal(call.signal.reason));
  }

  /** Runs the module's own code, until it ends or lets an error escape. */
  attempt<Value>(work: () => Value | Promise<Value>): Promise<Attempt<Value>> {
    const ended = asModule(this.scope, async (): Promise<Attempt<Value>> => {
      try {
        return { value: await work() };
      } catch (error) {
        return { error };
      }
    });
    return Promise.race([this.#strayed, ended]);
  }

  /** Runs the tool with the context of a query, plus `extras`. */
  run(input: unknown, extras: object = {}): Promise<Attempt<JsonObject>> {
    const { run, output } = this.#tool;
    const context = { ...this.#context(), ...extras };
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
    return {
      actor: actorOf(call.caller.member),
      operationId: call.id,
      trace: traceIn(call.params._meta),
      signal: this.#abort.signal,
      record: {
        get: record.get.bind(record),
        list: record.list.bind(record),
        search: record.search.bind(record),
        history: record.history.bind(record),
      },
      progress(progress, total, message) {
        const parsed = checked(Progress, { progress, total, message }, 'progress');
        asAgent(() => call.progress(parsed));
      },
      usage: (receipt) => recordUsage(host, this.innermostScope(), receipt),
    };
  }

  /** Listeners of the signal are the module's code, and may throw. */
  #signal(reason: unknown): void {
    asModule(this.scope, () => this.#abort.abort(reason));
  }
}

export function sentences(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
