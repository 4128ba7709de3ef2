import { checkAccess, readRule } from '../../contracts/access.ts';
import { calledName, type Outcome } from '../../contracts/calls.ts';
import { notStarted, outcomeOfEnding } from '../../contracts/operations.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Catalogue, Catalogued } from '../catalogue/catalogue.ts';
import type { AgentConfig } from '../config/schema.ts';
import { Operation } from '../operations/operation.ts';
import { actorOf } from '../people/people.ts';
import type { Builtin } from '../sources/builtin/builtin.ts';
import { unwrap } from '../sources/builtin/search.ts';
import type { Caller } from '../sources/source.ts';
import { firstUse, idempotencyKeyOf, recordRepeat } from './idempotency.ts';
import { attend, type Attending, continuation } from './attend.ts';
import type { OpenCall } from './open-call.ts';
import { type Arrival, INHERITED, type Method } from './pipeline.ts';

/** One person's requests must not use up the instance's room for operations, or a manager's patience. */
const MAX_REQUESTS_EACH = 100;

export interface CallToolOptions extends Attending {
  catalogue: Catalogue;
  builtins: ReadonlyMap<string, Builtin>;
  started: (source: string) => Promise<unknown>;
  config: () => AgentConfig;
}

/** `tools/call`. */
export function callTool(options: CallToolOptions): Method {
  const { catalogue, builtins, runtime, config } = options;
  const store = options.instance.operations;

  /** A refused write is journalled, under its person or, for a verified stranger, under nobody. */
  function refused({ id, request, authority }: Arrival, refusal: Refusal, caller?: Caller) {
    const tool = catalogue.find(calledName(request), caller?.member.id);
    if (isRefusal(authority) || !tool || (tool.rule.access === 'read' && config().audit !== 'all')) return undefined;
    const author = { actor: caller ? actorOf(caller.member) : null, via: authority.via, operationId: id };
    return runtime.refuse(author, { tool: tool.name, ...tool.rule }, refusal);
  }

  /** Its source may still be starting. If not, someone who may reach that source is told what is in the way. */
  async function lookAgain(name: string, { member, scopes }: Caller): Promise<Catalogued | Refusal> {
    const source = catalogue.likelySource(name);
    await options.started(source?.name ?? '');
    const reachable = source && !checkAccess(member, scopes, readRule(source.name), name);
    const obstacle = reachable ? await source.obstacle?.(member) : undefined;
    return catalogue.find(name, member.id) ?? obstacle ?? refuse('unknown_tool', `There is no tool named "${name}".`);
  }

  function waitingFor({ member }: Caller): number {
    return [...runtime.live.values()].filter(
      ({ status, caller }) => status === 'awaiting_approval' && caller.member.id === member.id,
    ).length;
  }

  /** By the time of approval the config may have changed, and the tool with it. */
  function whenApproved(tool: Catalogued): Catalogued {
    const run: Catalogued['run'] = async (call) => {
      const now = catalogue.find(tool.name, call.caller.member.id);
      const same = now?.rule.source === tool.rule.source && now.rule.access === tool.rule.access;
      return same ? now.run(call) : notStarted(refuse('unknown_tool', `${tool.name} is no longer offered as it was.`));
    };
    return { ...tool, run };
  }

  async function handle(call: OpenCall, arrival: Arrival): Promise<Outcome> {
    const { id, caller, client, params } = call;
    const name = calledName(call);
    const builtin = builtins.get(name);
    const waitMs = config().handoffSeconds * 1000;

    // The questions of an operation that was handed off are asked, and answered, through op_status.
    const continued = continuation(runtime, call, builtin ? undefined : name);
    if (continued && !builtin)
      return continued instanceof Operation ? attend(options, call, continued, waitMs) : continued;
    const onlyReads = params.onlyReads === true;
    if (builtin && 'onlyReads' in params)
      return refuse('invalid_arguments', `${name} is listed, so call it by its own name.`);
    if (builtin) return builtin.answer(call);
    const tool = catalogue.find(name, caller.member.id) ?? (await lookAgain(name, caller));
    if (arrival.inherited && (isRefusal(tool) || tool.rule.access === 'write')) return INHERITED;
    if (isRefusal(tool)) return tool;

    const turnAway = async (refusal: Refusal): Promise<Outcome> => {
      await refused(arrival, refusal, caller);
      return refusal;
    };
    const refusal = tool.denied
      ? refuse('tool_denied', `${name} is denied.`)
      : checkAccess(caller.member, caller.scopes, tool.rule, name);
    const misrouted =
      onlyReads && tool.rule.access === 'write'
        ? refuse('invalid_arguments', `${name} is a write, so it needs tool_write.`)
        : undefined;
    const idempotencyKey = refusal ?? misrouted ?? idempotencyKeyOf(call);
    if (isRefusal(idempotencyKey)) return turnAway(idempotencyKey);

    const first = idempotencyKey && firstUse(runtime, store, idempotencyKey, name, call);
    if (isRefusal(first)) return turnAway(first);
    if (first) await recordRepeat(options.instance, first.id, call);
    if (first instanceof Operation) return attend(options, call, first, waitMs);
    if (first) return outcomeOfEnding(store.endingOf(first), first.id);

    if (tool.asks && waitingFor(caller) >= MAX_REQUESTS_EACH) {
      return turnAway(refuse('instance_busy', `You have ${MAX_REQUESTS_EACH} calls waiting for approval.`));
    }

    const journalled = idempotencyKey !== undefined || config().audit === 'all';
    return attend(
      options,
      call,
      runtime.start(
        { id, callable: tool.asks ? whenApproved(tool) : tool, caller, client, params, idempotencyKey },
        journalled,
      ),
      waitMs,
    );
  }

  return {
    normalize: unwrap,
    handle,
    refused,
    exempt: (request) => builtins.get(calledName(request))?.exempt === true,
  };
}
