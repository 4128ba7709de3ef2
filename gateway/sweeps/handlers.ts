import type { SWEEP_ACTIONS } from '../../contracts/control/sweeps.ts';
import { Failure } from '../../contracts/failure.ts';
import { refuse } from '../../contracts/refusals.ts';
import type { SweepResults } from '../../contracts/sweeps.ts';
import { type ActionContext, type Handlers, isoTime } from '../control/handler.ts';
import { statusOf } from './status.ts';
import type { Sweep } from './store.ts';

const DAY_MS = 86_400_000;
const LONGEST_DAYS = 7;
/** One admin's sweeps that may run at a time. */
const MAX_RUNNING = 3;
const PAGE_ROWS = 100;

export const SWEEP_HANDLERS: Handlers<typeof SWEEP_ACTIONS> = {
  async fleet_sweep({ reason: given, deadline = Date.now() + DAY_MS }, context) {
    const { store, sweeps, principal } = context;
    const directorId = principal.director.id;
    const reason = given.trim();
    if (!reason) return refuse('invalid_arguments', 'reason: Say why.');
    if (deadline <= Date.now() || deadline > Date.now() + LONGEST_DAYS * DAY_MS) {
      return refuse('invalid_arguments', `deadline: Give a time within the next ${LONGEST_DAYS} days.`);
    }
    for (const earlier of await store.sweeps.startedBy(directorId)) await sweeps.review(earlier);
    const sweep = await store.inTurn(async (turn) => {
      const running = (await turn.sweeps.startedBy(directorId)).filter(({ state }) => state === 'running');
      if (running.length >= MAX_RUNNING) {
        throw new Failure(
          `You have ${MAX_RUNNING} sweeps running. Cancel one: ${running.map(({ id }) => id).join(', ')}.`,
        );
      }
      return turn.sweeps.begin({ directorId, tokenId: principal.grant.id, reason, deadline });
    });
    if (sweeps.foreground) await sweeps.follow(sweep);
    return statusOf(sweep, context);
  },

  async fleet_sweep_resume({ id }, context) {
    const sweep = await ownSweep(id, context);
    await context.sweeps.follow(sweep);
    return statusOf(sweep, context);
  },

  async fleet_sweeps(_, context) {
    const own = await context.store.sweeps.startedBy(context.principal.director.id);
    return { sweeps: await Promise.all(own.map((sweep) => statusOf(sweep, context))) };
  },

  fleet_sweep_status: async ({ id }, context) => statusOf(await ownSweep(id, context), context),

  async fleet_sweep_results({ id, cursor = '' }, context): Promise<SweepResults> {
    await ownSweep(id, context);
    const rows = await context.store.sweeps.results(id, { after: cursor, limit: PAGE_ROWS + 1 });
    const results = rows.slice(0, PAGE_ROWS).map(({ name, outcome, code, at, diagnosis }) => ({
      instance: name,
      outcome,
      code,
      at: isoTime(at),
      diagnosis: JSON.parse(diagnosis ?? 'null') as unknown,
    }));
    return { results, nextCursor: rows.length > PAGE_ROWS ? results.at(-1)?.instance : undefined };
  },

  async fleet_sweep_cancel({ id }, context) {
    const sweep = await ownSweep(id, context);
    await context.store.sweeps.end(id, 'cancelled');
    return statusOf(sweep, context);
  },
};

/** Another admin's sweep looks like none at all. */
async function ownSweep(id: string, { store, principal }: ActionContext): Promise<Sweep> {
  const sweep = await store.sweeps.byId(id);
  if (sweep?.directorId === principal.director.id) return sweep;
  throw new Failure('You have no sweep with that id. See "postern fleet sweeps".');
}
