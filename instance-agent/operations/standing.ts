import { checkAccess } from '../../contracts/access.ts';
import { weakerRole } from '../../contracts/roles.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Instance } from '../instance.ts';
import type { Operation } from './operation.ts';
import { cancelOperation } from './reports.ts';
import type { Runtime } from './runtime.ts';

const CHECK_MS = 500;

export interface StandingOptions {
  instance: Instance;
  runtime: Runtime;
  catalogue: Catalogue;
  config: () => AgentConfig;
}

/** Cancels the operations that may not go on: their caller has lost the right to them, or their time is up. */
export function watchStanding({ instance, runtime, catalogue, config }: StandingOptions): { stop(): void } {
  function objection({ caller, callable, startedAt }: Operation): string | undefined {
    const { timeoutSeconds } = config();
    if (timeoutSeconds && Date.now() - startedAt > timeoutSeconds * 1000) {
      return `The call was cancelled after ${timeoutSeconds} s (timeoutSeconds).`;
    }
    const member = instance.people.resolve(caller.member.accountId);
    const tool = catalogue.find(callable.name, member?.id);
    const { rule } = tool ?? callable;
    const pinned = member && { ...member, role: weakerRole(member.role, caller.roleCap ?? member.role) };
    if (pinned && !tool?.denied && !checkAccess(pinned, caller.scopes, rule, callable.name)) return undefined;
    return `The call was cancelled because ${caller.member.name} may no longer make it.`;
  }

  function check(): void {
    for (const operation of runtime.live.values()) {
      const reason = operation.cancelled === undefined && objection(operation);
      // The cancel holds in memory even if the journal is full, and a restart checks the caller again.
      if (reason)
        cancelOperation(instance, runtime.live, operation.id, { actor: null, via: { kind: 'agent' } }, reason).catch(
          () => {},
        );
    }
  }

  const timer = setInterval(check, CHECK_MS);
  const unsubscribe = instance.journal.onCommitted((entries) => {
    if (entries.some(({ type }) => type.startsWith('person.'))) check();
  });
  return {
    stop() {
      clearInterval(timer);
      unsubscribe();
    },
  };
}
