/* The one way in, for every transport and source: admit, resolve the person, authorize, run, journal, reply. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { type Admin, DIAGNOSE } from '../../contracts/admin-lane.ts';
import { holderMark, isHeldBy } from '../../contracts/call-id.ts';
import { type AgentRequest, type CallEvent, calledName, type Outcome } from '../../contracts/calls.ts';
import type { Via } from '../../contracts/entry.ts';
import type { InFlight } from '../../contracts/in-flight.ts';
import type { Limits } from '../../contracts/limits.ts';
import { callFields } from '../../contracts/logging.ts';
import { outcomeOfEnding } from '../../contracts/operations.ts';
import { doubt, isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { type LocalRole, weakerRole } from '../../contracts/roles.ts';
import type { AdminLane } from '../diagnosis/lane.ts';
import { type History, isWithinHistory } from '../operations/lookup.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { OperationStore } from '../operations/store.ts';
import type { People } from '../people/people.ts';
import type { Caller } from '../sources/source.ts';
import { OpenCall } from './open-call.ts';
import type { SessionSettings } from './session-settings.ts';

/** Who the connection says is calling. Nothing in a request can change it. */
export interface Authority {
  accountId: string;
  scopes: readonly string[];
  via: Via;
  grant?: string;
  /** Set on the admin lane, where the caller is no person, even if they are a member. */
  admin?: Admin | undefined;
  /** The connection may do no more than this role, whatever the person's is. */
  roleCap?: LocalRole | undefined;
}

export interface Arrival {
  id: string;
  authority: Authority | Refusal;
  request: AgentRequest;
  /** An earlier copy went to another process, which may have run it. */
  inherited: boolean;
  emit: (event: CallEvent) => void;
}

export interface Method {
  /** Puts a request into its plain form, once its assertion has been checked. */
  normalize?(request: AgentRequest): void;
  handle(call: OpenCall, arrival: Arrival): Outcome | Promise<Outcome>;
  /** Journals a request that was turned away before `handle`, if it is one that should be. */
  refused?(arrival: Arrival, refusal: Refusal, caller?: Caller): Promise<unknown> | undefined;
  /** Served however busy the instance is, and while it shuts down. */
  exempt?(request: AgentRequest): boolean;
}

/** Who has lately withdrawn each call id. */
export type Withdrawn = LRUCache<string, string>;

export interface PipelineOptions {
  withdrawn: Withdrawn;
  settings: SessionSettings;
  instanceId: string;
  people: People;
  store: OperationStore;
  runtime: Runtime;
  methods: Map<string, Method>;
  lane: AdminLane;
  /** The calls that have not been answered yet, by id. */
  open: InFlight<string, OpenCall>;
  history: History;
  limits: Limits;
  log: Logger;
}

export class Pipeline {
  readonly #options: PipelineOptions;
  readonly #marks = new Map<string, string>();
  #inFlight = 0;
  #draining = false;
  #drained = false;

  constructor(options: PipelineOptions) {
    this.#options = options;
  }

  /** For methods that need parts which are made after the pipeline, such as the link. */
  serve(methods: [string, Method][]): void {
    for (const [name, method] of methods) this.#options.methods.set(name, method);
  }

  handle(arrival: Arrival): Promise<Outcome> {
    const { log } = this.#options;
    const answering = this.#answer(arrival);
    if (!log.isLevelEnabled('debug')) return answering;
    return answering.then((outcome) => {
      log.debug(callFields(arrival.id, arrival.request, outcome), 'A call was answered');
      return outcome;
    });
  }

  async #answer(arrival: Arrival): Promise<Outcome> {
    const { store, runtime, methods, open, withdrawn, settings, log } = this.#options;
    const { id, authority, request, emit } = arrival;
    if (request.method === DIAGNOSE || (!isRefusal(authority) && authority.admin)) return this.#diagnose(arrival);
    // Before any check, so that a repeat gets the first answer even if the caller has since lost the right to ask.
    const earlier = store.get(id);
    if (earlier?.endedSeq) return outcomeOfEnding(store.endingOf(earlier), earlier.id);
    if (earlier || runtime.live.get(id))
      return { status: 'running', operationId: earlier?.id ?? id, startedAt: earlier?.startedAt ?? '' };

    if (!isWithinHistory(id, this.#options.history)) {
      return doubt('history_unavailable', "The call is older than the instance's history, so it was not run now.");
    }

    const method = methods.get(request.method);
    if (!method) return refuse('unknown_method', `This instance does not serve ${request.method}.`);
    method.normalize?.(request);
    const caller = this.#resolve(arrival);
    if (isRefusal(caller)) return this.#turnAway(method, arrival, caller);
    const counted = !method.exempt?.(request);
    const busy = counted && this.#busy();
    if (busy) return this.#turnAway(method, arrival, busy, caller);

    if (withdrawn.get(id) === caller.member.id) return { status: 'withdrawn' };

    request.client.logLevel ??= settings.get(caller.member.id, request.client.session)?.logLevel;
    const call = new OpenCall(id, caller, request, emit);
    if (this.#drained) call.interrupt('time');
    open.set(id, call);
    if (counted) this.#inFlight++;
    try {
      return await method.handle(call, arrival);
    } catch (error) {
      log.error({ err: error, callId: id, name: calledName(request) }, 'A call failed unexpectedly');
      return doubt('link_lost', 'The instance failed while it handled the call.');
    } finally {
      open.delete(id);
      if (counted) this.#inFlight--;
    }
  }

  /** Refuses new work, gives what is running `graceMs` to end, and hands off the calls that are still open. */
  async drain(graceMs: number): Promise<void> {
    const { runtime, open } = this.#options;
    this.#draining = true;
    await runtime.drain(graceMs);
    this.#drained = true;
    for (const call of open.values()) call.interrupt('time');
    // A read is journalled before its handle is given.
    await sleep(20);
  }

  /** An admin can do nothing else, and nobody else can do this. It is served however busy the instance is. */
  async #diagnose({ id, authority, request }: Arrival): Promise<Outcome> {
    if (isRefusal(authority)) return authority;
    if (!authority.admin || request.method !== DIAGNOSE) {
      return refuse('outside_admin_lane', 'The admin lane carries diagnoses only, and nothing else carries one.');
    }
    return this.#options.lane(id, authority.admin, request.params).catch((error: unknown) => {
      this.#options.log.error({ err: error, callId: id }, 'A diagnosis failed unexpectedly');
      return doubt('link_lost', 'The instance failed while it examined itself.');
    });
  }

  #resolve({ id, authority }: Arrival): Caller | Refusal {
    if (isRefusal(authority)) return authority;
    const { accountId, scopes, via, grant, roleCap } = authority;
    const member = this.#options.people.resolve(accountId);
    if (!member) return refuse('not_a_member', 'You are not a member of this instance, or your access has expired.');
    let mark = this.#marks.get(accountId);
    if (!mark) this.#marks.set(accountId, (mark = holderMark(this.#options.instanceId, accountId)));
    if (!isHeldBy(id, mark)) return refuse('assertion_invalid', 'The call id was not made for this caller.');
    return {
      member: roleCap ? { ...member, role: weakerRole(member.role, roleCap) } : member,
      scopes,
      via,
      grant,
      roleCap,
    };
  }

  #busy(): Refusal | undefined {
    const { runtime, limits } = this.#options;
    if (this.#draining) return refuse('instance_offline', 'The instance agent is shutting down.');
    if (this.#inFlight >= limits.callsInFlight) {
      return refuse('instance_busy', `The instance has ${limits.callsInFlight} calls in flight (callsInFlight).`);
    }
    if (runtime.live.size < limits.openOperations) return undefined;
    return refuse('instance_busy', `The instance has ${limits.openOperations} open operations (openOperations).`);
  }

  async #turnAway(method: Method, arrival: Arrival, refusal: Refusal, caller?: Caller): Promise<Outcome> {
    if (arrival.inherited) return INHERITED;
    await method.refused?.(arrival, refusal, caller);
    return refusal;
  }
}

/** The other process may have been an agent on a copy of this folder, so this one cannot say that nothing ran. */
export const INHERITED = doubt('link_lost', 'The instance agent changed after the call was sent.');
