import type { WITNESS_ACTIONS } from '../../contracts/control/witness.ts';
import { refuse } from '../../contracts/refusals.ts';
import { MAX_GAPS, resetWitness } from '../witness/reset.ts';
import { type Handlers, isoTime } from './handler.ts';

const REFUSALS = {
  // The same whether or not the instance exists.
  not_allowed: refuse('not_a_manager', 'You neither own an instance of that name, nor managed one before it forked.'),
  no_fork: refuse('no_fork', "The gateway has refused no checkpoint of this instance's since it last took one."),
  too_many_gaps: refuse('not_possible', `The witness has been reset ${MAX_GAPS} times. Make a new instance.`),
};

export const WITNESS_HANDLERS: Handlers<typeof WITNESS_ACTIONS> = {
  witness_reset: ({ instance: name, reason }, { store, principal: { director, grant } }) =>
    store.inTurn(async ({ instances, ledgers, audit }) => {
      const instance = await instances.byName(name);
      if (!instance || (grant.instanceId ?? instance.id) !== instance.id) return REFUSALS.not_allowed;
      const gap = await resetWitness(ledgers, instance, director, reason);
      if (typeof gap === 'string') return REFUSALS[gap];
      const { witnessed, offered, shared } = gap;
      await audit.record({
        action: 'witness.reset',
        subject: instance.id,
        detail: { reason, witnessed, offered, shared },
      });
      return { instance: name, at: isoTime(gap.at), witnessed: witnessed.size, shared, entries: offered.size };
    }),
};
