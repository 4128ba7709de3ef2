import { checkAccess, defaultRole, type Member } from '../../contracts/access.ts';
import { type Ending, notStarted } from '../../contracts/operations.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { weakerRole } from '../../contracts/roles.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { Instance } from '../instance.ts';
import type { Call } from '../sources/source.ts';
import type { SourceSet } from '../sources/source-set.ts';
import { expiryOf } from './approvals.ts';
import type { Callable } from './operation.ts';
import { cancelledBeforeDispatch, type Runtime, type StoredRequest } from './runtime.ts';
import type { OperationRow } from './store.ts';

export interface RecoveryOptions {
  instance: Instance;
  runtime: Runtime;
  catalogue: Catalogue;
  sources: SourceSet;
  maxRecoveries: number;
}

/**
 * Takes up what an earlier run left unfinished. An operation that was still waiting runs, one that can be resumed is,
 * and any other ends as `interrupted`: an outside effect cut short is never repeated.
 */
export function recoverOperations(options: RecoveryOptions): void {
  const { instance, runtime } = options;
  for (const row of instance.operations.unfinished()) {
    const { actor, via } = instance.operations.authorOf(row);
    const stored = instance.operations.payload<StoredRequest>(row.startedSeq);
    const { params = {}, accountId = '', scopes = [], grant, roleCap } = stored ?? {};
    // The entries go on under the actor who began it. Whether they still may is asked of People before it runs.
    const member: Member = { id: '', name: '', role: 'viewer', ...actor, accountId, sources: null, expiresAt: null };
    const access = row.access ?? 'write';
    const callable: Callable = {
      name: row.tool ?? '',
      rule: { source: row.source, access, role: defaultRole(access) },
      run: (call) => takeUp(options, row, stored, call),
    };
    runtime.adopt(
      { id: row.id, callable, caller: { member, scopes, via, grant, roleCap }, client: {}, params },
      row,
      expiryOf(instance, row) || undefined,
    );
  }
}

async function takeUp(
  options: RecoveryOptions,
  row: OperationRow,
  stored: StoredRequest | undefined,
  call: Call,
): Promise<Ending> {
  const { instance, catalogue, sources, maxRecoveries } = options;
  const hadBegun = row.status === 'running';
  const STOPPED = 'The agent stopped while the call was running.';
  if (!stored || (hadBegun && !stored.resumable)) return { status: 'interrupted', reason: STOPPED };

  await sources.started(row.source ?? '');
  const tool = catalogue.find(row.tool ?? '', call.caller.member.id);
  const interrupted = (why: string): Ending => ({
    status: 'interrupted',
    reason: [STOPPED, why, tool?.progressMade?.(row.id)].filter(Boolean).join(' '),
  });
  const decline = (refusal: Refusal): Ending =>
    hadBegun ? interrupted(`It was not resumed: ${refusal.message}`) : notStarted(refusal);

  const member = instance.people.resolve(stored.accountId);
  if (!member) return decline(refuse('not_a_member', 'Its caller is no longer a member.'));
  if (tool?.rule.source !== row.source || tool.denied || (hadBegun && !tool.resumable)) {
    return decline(refuse('unknown_tool', `${row.tool} is no longer offered as it was.`));
  }
  const role = weakerRole(member.role, stored.roleCap ?? member.role);
  const refusal = checkAccess({ ...member, role }, stored.scopes, tool.rule, tool.name);
  if (refusal) return decline(refusal);
  // A tool listens for cancels from when it is run, so it would miss one that came while its source was starting.
  if (call.cancelled !== undefined) return hadBegun ? interrupted(call.cancelled) : cancelledBeforeDispatch(call);
  if (!hadBegun) return tool.run(call);
  if (row.recoveries >= maxRecoveries)
    return interrupted(`It was resumed ${row.recoveries} times without getting further.`);
  try {
    await call.commit((tx) => tx.append({ ...call.author, type: 'call.resumed', data: { tool: tool.name } }));
  } catch {
    // A step may have been cut short, so this is neither a clean cancel nor a known failure.
    return interrupted(call.cancelled ?? 'It was not resumed: the instance could not write its journal.');
  }
  return tool.run(call);
}
