import { type AgentRequest, type CallEvent, CallEvent as CallEventSchema, Outcome } from '../../contracts/calls.ts';
import type { View } from '../../contracts/manifest.ts';
import { doubt, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Delivery } from '../../relay/caller.ts';

export interface PortCall {
  id: string;
  /** Never rejects for a reason that a caller should hear of: refusals and doubts are outcomes. */
  outcome: Promise<Outcome>;
  /** Stops delivering the call. The agent may have it all the same. */
  abandon(): void;
}

/** One caller's way to one instance: over the relay for a remote client, over the local socket for stdio. */
export interface InstancePort {
  /** What the caller may use. Unless it is to be `fresh`, it may be the view that was last listed. */
  view(freshness?: 'fresh'): Promise<View>;
  call(request: AgentRequest, onEvent?: (event: CallEvent) => void): PortCall;
}

/** Passes on the events that this release understands. */
export function eventReader(onEvent?: (event: CallEvent) => void): ((event: unknown) => void) | undefined {
  return (
    onEvent &&
    ((event) => {
      const parsed = CallEventSchema.safeParse(event);
      if (parsed.success) onEvent(parsed.data);
    })
  );
}

/** Once a copy of a call has left, only the agent may say that it was refused. `absence` says why none could leave. */
export function outcomeOf(delivery: Delivery, absence: () => Refusal): Outcome {
  switch (delivery.status) {
    case 'replied':
      return Outcome.safeParse(delivery.body).data ?? doubt('link_lost', 'The instance gave no readable answer.');
    case 'unsent':
      return absence();
    case 'full':
      return refuse('instance_busy', 'Too many calls are waiting for this instance.');
    case 'lost':
      return doubt('link_lost', 'The link to the instance dropped after the call was sent.');
  }
}
