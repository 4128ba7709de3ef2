import type { AssertionClaims } from '../../contracts/assertion.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { type AgentRequest, type CallEvent, calledName, type Outcome } from '../../contracts/calls.ts';
import type { Limits } from '../../contracts/limits.ts';
import { EMPTY_VIEW, type View } from '../../contracts/manifest.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Admission, Admitted } from '../auth/admission.ts';
import type { Assertion, Assertions } from '../auth/assertions.ts';
import { eventReader, type InstancePort, outcomeOf, type PortCall } from '../mcp/port.ts';

/** Even an agent that has long been away gets this long: it may be back, on a replica that has to be asked. */
const SHORTEST_WAIT_MS = 500;

interface Relay {
  hub: Hub;
  admission: Admission;
  assertions: Assertions;
  /** Told of each call that is refused, or whose outcome is unknown. */
  onRefusal: (instanceId: string, code: string) => void;
  limits: Limits;
}

/** One admitted caller's way to their instance, over the relay. */
class RemotePort implements InstancePort {
  readonly client: string;
  readonly #relay: Relay;
  /** While a response is open, this is renewed in place. */
  readonly #admitted: Admitted;
  readonly #via: AssertionClaims['via'];
  readonly #mark: string;
  #last: Assertion | undefined;

  constructor(relay: Relay, admitted: Admitted, client: string, via: AssertionClaims['via']) {
    this.client = client;
    this.#relay = relay;
    this.#admitted = admitted;
    this.#via = via;
    this.#mark = holderMark(admitted.instance.id, admitted.director.id);
  }

  async view(freshness?: 'fresh'): Promise<View> {
    // While the store is down, the last view stands.
    if (freshness) await this.#relay.admission.catchUp(this.#admitted).catch(() => {});
    const { listed, grant } = this.#admitted;
    return listed?.published.view(listed.member, grant.scopes) ?? EMPTY_VIEW;
  }

  call(request: AgentRequest, onEvent?: (event: CallEvent) => void): PortCall {
    const { hub } = this.#relay;
    const instanceId = this.#admitted.instance.id;
    const id = mintCallId(this.#mark);
    let abandoned = false;
    const deliver = async (): Promise<Outcome> => {
      const { text: assertion } = this.#reusable(request) ?? (await this.#assert(request));
      if (abandoned) return { status: 'withdrawn' };
      const options = { waitMs: this.#waitMs(), onEvent: eventReader(onEvent) };
      const outcome = outcomeOf(await hub.call(instanceId, id, { assertion, request }, options), this.#absence);
      if ('code' in outcome) this.#relay.onRefusal(instanceId, outcome.code);
      return outcome;
    };
    const abandon = (): void => {
      abandoned = true;
      hub.abandon(instanceId, id);
    };
    return { id, outcome: deliver(), abandon };
  }

  #reusable(request: AgentRequest): Assertion | undefined {
    const last = this.#last;
    const fits = last?.claims.method === request.method && last.claims.name === calledName(request);
    return fits && last.reuseUntil > Date.now() ? last : undefined;
  }

  async #assert(request: AgentRequest): Promise<Assertion> {
    const { director, instance, grant } = this.#admitted;
    const caller = {
      sub: director.id,
      aud: instance.id,
      grant: grant.id,
      client: this.client,
      via: this.#via,
      scopes: grant.scopes,
    };
    this.#last = await this.#relay.assertions.for({ ...caller, method: request.method, name: calledName(request) });
    return this.#last;
  }

  /** An agent that dropped a moment ago, or that could not reach a gateway until now, is likely on its way back. */
  #waitMs(): number {
    const { holder, lastSeenAt } = this.#admitted.instance;
    const { agentWaitMs, reconnectMaxMs } = this.#relay.limits;
    if (holder !== null) return agentWaitMs;
    return lastSeenAt !== null && Math.min(Date.now() - lastSeenAt, performance.now()) < 2 * reconnectMaxMs
      ? agentWaitMs
      : SHORTEST_WAIT_MS;
  }

  readonly #absence = (): Refusal => {
    const { name, holder, lastSeenAt } = this.#admitted.instance;
    if (holder !== null && this.#relay.hub.isCutOff) {
      return refuse('gateway_unavailable', `The gateway cannot reach its replica that holds "${name}".`);
    }
    if (lastSeenAt === null) return refuse('instance_offline', `The instance "${name}" has never connected.`);
    const seen = new Date(lastSeenAt).toISOString();
    return refuse('instance_offline', `The instance "${name}" is offline. It was last seen at ${seen}.`);
  };
}

/** Opens ports to instances. The requests of one admission and client share one. */
export class RemotePorts {
  readonly #relay: Relay;
  readonly #open = new WeakMap<Admitted, RemotePort>();

  constructor(relay: Relay) {
    this.#relay = relay;
  }

  open(admitted: Admitted, client: string, via: AssertionClaims['via'] = 'remote'): InstancePort {
    let port = this.#open.get(admitted);
    if (port?.client !== client) this.#open.set(admitted, (port = new RemotePort(this.#relay, admitted, client, via)));
    return port;
  }
}
