import type { Action } from './action.ts';

const LANE = { role: 'admin', scope: 'diagnose', changes: false } as const;

/** The admin lane. */
export const FLEET_ACTIONS = {
  fleet_list: {
    ...LANE,
    description: "Lists the gateway's instances by name, with their presence and versions. It asks none of them.",
    fields: {
      limit: { type: 'integer', min: 1, max: 500, optional: true, description: 'how many to return (default: 100)' },
      cursor: { type: 'text', optional: true, description: 'the nextCursor of the page before' },
    },
    cli: { words: 'fleet list', rows: 'instances' },
  },
  fleet_diagnose: {
    ...LANE,
    description: "Shows an instance's health, and none of its content. Its journal records who asked, and why.",
    fields: {
      instance: { type: 'text', description: "the instance's name" },
      reason: {
        type: 'text',
        maxLength: 500,
        description: "why you need to look, for the instance's managers to read",
      },
    },
    cli: { words: 'fleet diagnose <instance>', example: 'lab --reason "Ticket 812: calls time out"' },
  },
} as const satisfies Record<string, Action>;
