import type { Action, Field } from './action.ts';

const PARTY = { role: 'director', scope: 'manage', confinable: true } as const;

const offer = { type: 'text', description: "the offer's id, from exchange_list" } as const satisfies Field;
const instance = {
  type: 'text',
  optional: true,
  description: "the instance's name (default: the token's, or else your own)",
} as const satisfies Field;

/** Handing a copy of a record domain to another Director. */
export const EXCHANGE_ACTIONS = {
  exchange_offer: {
    ...PARTY,
    description: 'Offers another Director a copy of a record domain as it is now. You must be a manager there.',
    changes: true,
    fields: {
      domain: { type: 'text', description: 'the domain to offer' },
      to: { type: 'text', description: "the Director's email or username" },
      instance,
      expires: { type: 'time', optional: true, description: 'an ISO 8601 time, or a span like 30d (default: 7d)' },
    },
    cli: { words: 'exchange offer <domain>', example: 'recipes --to ada@example.com' },
  },
  exchange_list: {
    ...PARTY,
    description: 'Lists the open offers that you have made or received, newest first.',
    changes: false,
    fields: { cursor: { type: 'text', optional: true, description: 'the nextCursor of the page before' } },
    cli: { words: 'exchange list', rows: 'offers' },
  },
  exchange_import: {
    ...PARTY,
    description: 'Copies an offer into your record. It overwrites nothing, and is safe to repeat.',
    changes: true,
    fields: {
      offer,
      instance,
      domain: { type: 'text', optional: true, description: 'the domain to write to (default: the offered name)' },
    },
    cli: { words: 'exchange import <offer>', example: 'off_5f0c2b7e9a41d3c68e10 --domain from-ada' },
  },
  exchange_withdraw: {
    ...PARTY,
    description: 'Withdraws an offer of yours. What has been imported stays.',
    changes: true,
    fields: { offer },
    cli: { words: 'exchange withdraw <offer>', example: 'off_5f0c2b7e9a41d3c68e10' },
  },
} as const satisfies Record<string, Action>;
