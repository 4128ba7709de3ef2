import { type Ending, notStarted } from '../../../contracts/operations.ts';
import type { RecordAction } from '../../../contracts/record.ts';
import { isRefusal, type Refusal } from '../../../contracts/refusals.ts';
import { checkedAction } from './checked.ts';
import type { Invocation } from './invocation.ts';

/** The journal serves nobody else while it commits one mutation. */
const MAX_ACTIONS = 1000;

/** Thrown inside the transaction, to undo the actions before the refused one. */
class Refused extends Error {
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super(refusal.message);
    this.refusal = refusal;
  }
}

/** Gathers the actions while `run` runs, then commits them in one transaction with the outcome. */
export async function runMutation(invocation: Invocation, input: unknown): Promise<Ending> {
  const { call, host } = invocation;
  const actions: RecordAction[] = [];
  let gathering = true;
  const apply = (action: RecordAction): void => {
    if (!gathering) throw new Error('The mutation has ended, so it can apply no more actions.');
    if (actions.length >= MAX_ACTIONS) {
      throw new RangeError(`A mutation applies at most ${MAX_ACTIONS} actions. Use an operation for more.`);
    }
    actions.push(checkedAction(action));
  };

  const attempt = await invocation.run(input, { apply });
  gathering = false;
  if ('error' in attempt) return invocation.ending(attempt, 'Nothing changed.');
  try {
    return await call.conclude((tx) => {
      for (const action of actions) {
        const applied = host.instance.record.apply(tx, call.author, action, { createDomain: true });
        if (isRefusal(applied)) throw new Refused(applied);
      }
      return invocation.ending(attempt);
    });
  } catch (error) {
    if (error instanceof Refused) return notStarted(error.refusal);
    throw error;
  }
}
