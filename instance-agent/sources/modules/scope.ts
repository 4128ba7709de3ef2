/*
 * Tells a module's code from the agent's, by async context. On Node 20 that context slows every promise in the
 * process, but only from the first `run`, which an agent without modules never reaches.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { Console } from 'node:console';
import type { Logger } from 'pino';
import type { Cause } from '../../usage/ledger.ts';
import type { Host } from './host.ts';

/** Follows a module's code into every promise, timer and callback that it starts. */
export interface Scope {
  cause: Cause;
  /** Takes an error that the module let escape. */
  onStray: (error: unknown) => void;
  /** Counts off a receipt that an earlier run has already recorded, if there is one left. */
  replaysReceipt?: (() => boolean) | undefined;
}

const storage = new AsyncLocalStorage<Scope | undefined>();

export function currentScope(): Scope | undefined {
  return storage.getStore();
}

/** For what a module does outside any call, such as loading, or a timer that it started then. */
export function idleScope({ module, log }: Host): Scope {
  return {
    cause: { author: { actor: null, via: { kind: 'agent' } }, module },
    onStray: (error) => log.error({ err: error }, `The module "${module}" threw outside any call`),
  };
}

export function asModule<Value>(scope: Scope, work: () => Value): Value {
  return storage.run(scope, work);
}

/** For what the agent does at a module's request. Its timers outlive the call, and its bugs are not the module's. */
export function asAgent<Value>(work: () => Value): Value {
  return storage.run(undefined, work);
}

let guarded = false;

/** Keeps modules from crashing the process, or from writing into its `--json` output through `console`. */
export function guardProcess(log: Logger): void {
  if (guarded) return;
  guarded = true;
  Object.assign(console, new Console(process.stderr));
  // An unhandled rejection arrives here too, in the context of its promise.
  process.on('uncaughtException', (error) => {
    const scope = currentScope();
    if (scope) return asAgent(() => scope.onStray(error));
    log.fatal({ err: error }, 'The agent crashed');
    process.exit(1);
  });
}
