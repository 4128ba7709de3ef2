import type { Action } from './action.ts';

export const WITNESS_ACTIONS = {
  witness_reset: {
    role: 'director',
    scope: 'manage',
    description: "Accepts an instance's journal after a restore or a rejoin has rolled it back. For its managers.",
    changes: true,
    confinable: true,
    tool: false,
    fields: {
      instance: { type: 'text', description: "the instance's name" },
      reason: { type: 'text', description: 'why entries were lost, which "journal verify" will show for good' },
    },
    cli: { words: 'witness reset <instance>', example: 'lab --reason "Restored after a disk failure"' },
  },
} as const satisfies Record<string, Action>;
