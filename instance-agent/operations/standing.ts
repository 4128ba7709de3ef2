import { checkAccess } from '../../contracts/access.ts';
import { weakerRole } from '../../contracts/roles.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Instance } from '../instance.ts';
import { expire } from './approvals.ts';
import type { Operation } from './operation.ts';
import { AGENT, cancelOperation } from './reports.ts';
import type { Runtime } from './runtime.ts';

const CHECK_MS = 500;

export interface StandingOptions {
  instance: Instance;
  runtime: Runtime;
  catalogue: Catalogue;
  config: () => AgentConfig;
}

/** Ends the operations that may not go on: their caller has lost the right to them, or their time is up. */
export function watchStanding({ instance, runtime, catalogue, config }: StandingOptions): { stop(): void } {
  function objection({
    id,
    caller,
    callable,
    status,
    startedAt,
    approvedAt = startedAt,
  }: Operation): string | undefined {
    const { timeoutSeconds } = config();
    if (timeoutSeconds && status !== 'awaiting_approval' && Date.now() - approvedAt > timeoutSeconds * 1000) {
      return `The call was cancelled after ${timeoutSeconds} s (timeoutSeconds).`;
    }
    const member = instance.people.resolve(caller.member.accountId);
    const tool = catalogue.find(callable.name, member?.id);
    const { rule } = tool ?? callable;
    const pinned = member && { ...member, role: weakerRole(member.role, caller.roleCap ?? member.role) };
    if (pinned && !tool?.denied && !checkAccess(pinned, caller.scopes, rule, callable.name)) return undefined;
    // A manager who steps down has done so by now.
    if (instance.operations.get(id)?.endedSeq) return undefined;
    return `The call was cancelled because ${caller.member.name} may no longer make it.`;
  }

  /** What the journal cannot take is tried again at the next check. A cancel holds in memory meanwhile. */
  function check(): void {
    for (const operation of runtime.live.values()) {
      const { id, status, approveBy = Infinity } = operation;
      const reason = operation.cancelled === undefined && objection(operation);
      if (reason) cancelOperation(instance, runtime.live, id, AGENT, reason).catch(() => {});
      else if (status === 'awaiting_approval' && approveBy <= Date.now())
        instance.journal.commit((tx) => expire(tx, instance, id)).catch(() => {});
    }
  }

  const timer = setInterval(check, CHECK_MS);
  // This runs before anything that waits on the same commit, and so before an approved call is dispatched.
  const unsubscribe = instance.journal.onCommitted((entries) => {
    if (entries.some(({ type }) => type.startsWith('person.') || type === 'approval.granted')) check();
  });
  return {
    stop() {
      clearInterval(timer);
      unsubscribe();
    },
  };
}
