import type { Action, Field } from './action.ts';

const LANE = { role: 'admin', scope: 'diagnose' } as const;

const id = { type: 'text', description: "the sweep's id" } as const satisfies Field;
const example = 'swp_0123456789abcdef0123';

/** Diagnosing every instance. A sweep exists only for the admin who started it. */
export const SWEEP_ACTIONS = {
  fleet_sweep: {
    ...LANE,
    description:
      'Starts diagnosing every instance through the admin lane, and each instance journals the access. ' +
      'Call fleet_sweep_resume until none is pending, then fleet_sweep_results.',
    changes: true,
    fields: {
      reason: { type: 'text', maxLength: 500, description: "why; every instance's managers see it" },
      deadline: {
        type: 'time',
        optional: true,
        description: 'when to stop waiting for offline instances (default: 24h, at most 7d)',
      },
    },
  },
  fleet_sweep_resume: {
    ...LANE,
    description: 'Follows a sweep for a second and returns its status. A foreground sweep advances only by this.',
    changes: true,
    fields: { id },
  },
  fleet_sweeps: {
    ...LANE,
    description: 'Lists your sweeps, newest first.',
    changes: false,
    fields: {},
    cli: { words: 'fleet sweeps', rows: 'sweeps' },
  },
  fleet_sweep_status: {
    ...LANE,
    description: "Gives a sweep's state, and how many instances have each outcome.",
    changes: false,
    fields: { id },
    cli: { words: 'fleet sweep-status <id>', example },
  },
  fleet_sweep_results: {
    ...LANE,
    description: "Lists a sweep's instances by name, each with its outcome and its diagnosis.",
    changes: false,
    fields: { id, cursor: { type: 'text', optional: true, description: 'the nextCursor of the page before' } },
  },
  fleet_sweep_cancel: {
    ...LANE,
    description: 'Ends a sweep, and keeps its results so far.',
    changes: true,
    fields: { id },
    cli: { words: 'fleet sweep-cancel <id>', example },
  },
} as const satisfies Record<string, Action>;
