import { LRUCache } from 'lru-cache';
import type { AssertionClaims } from '../../contracts/assertion.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { type CallEvent, calledName, type Outcome, type RemoteCall } from '../../contracts/calls.ts';
import type { Limits } from '../../contracts/limits.ts';
import { EMPTY_VIEW } from '../../contracts/manifest.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Admitted } from '../auth/admission.ts';
import type { Assertions } from '../auth/assertions.ts';
import { eventReader, type InstancePort, outcomeOf } from '../mcp/port.ts';
import type { Instance } from '../store/instances.ts';

/** Even an agent that has long been away gets this long: it may be back, on a replica that has to be asked. */
const SHORTEST_WAIT_MS = 500;

/** Opens ports to instances over the relay. */
export class RemotePorts {
  readonly #hub: Hub;
  readonly #assertions: Assertions;
  readonly #limits: Limits;
  readonly #marks = new LRUCache<string, string>({ max: 20_000 });

  constructor(hub: Hub, assertions: Assertions, limits: Limits) {
    this.#hub = hub;
    this.#assertions = assertions;
    this.#limits = limits;
  }

  open(admitted: Admitted, client: string, via: AssertionClaims['via'] = 'remote'): InstancePort {
    const { director, grant, instance } = admitted;
    const caller = { sub: director.id, aud: instance.id, grant: grant.id, client, via, scopes: grant.scopes };
    return {
      // While a response is open, its admission is renewed in place.
      view: () => Promise.resolve(admitted.listed?.published.view(admitted.listed.member, grant.scopes) ?? EMPTY_VIEW),
      call: (request, onEvent) => {
        const id = mintCallId(this.#mark(instance.id, director.id));
        let abandoned = false;
        const deliver = async (): Promise<Outcome> => {
          const assertion = await this.#assertions.for({
            ...caller,
            method: request.method,
            name: calledName(request),
          });
          return abandoned ? { status: 'withdrawn' } : this.#deliver(instance, id, { assertion, request }, onEvent);
        };
        const abandon = (): void => {
          abandoned = true;
          this.#hub.abandon(instance.id, id);
        };
        return { id, outcome: deliver(), abandon };
      },
    };
  }

  async #deliver(instance: Instance, id: string, call: RemoteCall, onEvent?: (event: CallEvent) => void) {
    const options = { waitMs: this.#waitMs(instance), onEvent: eventReader(onEvent) };
    return outcomeOf(await this.#hub.call(instance.id, id, call, options), () =>
      instance.lastSeenAt === null
        ? `The instance "${instance.name}" has never connected.`
        : `The instance "${instance.name}" is offline. It was last seen at ${new Date(instance.lastSeenAt).toISOString()}.`,
    );
  }

  /** An agent that dropped a moment ago, or that could not reach a gateway until now, is likely on its way back. */
  #waitMs({ holder, lastSeenAt }: Instance): number {
    const { agentWaitMs, reconnectMaxMs } = this.#limits;
    const awayMs = Math.min(Date.now() - (lastSeenAt ?? 0), performance.now());
    return holder !== null || (lastSeenAt !== null && awayMs < 2 * reconnectMaxMs) ? agentWaitMs : SHORTEST_WAIT_MS;
  }

  #mark(instanceId: string, directorId: string): string {
    const key = instanceId + directorId;
    let mark = this.#marks.get(key);
    if (!mark) this.#marks.set(key, (mark = holderMark(instanceId, directorId)));
    return mark;
  }
}
