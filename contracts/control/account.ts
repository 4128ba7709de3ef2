import type { Action } from './action.ts';

const OWN = { role: 'director', scope: 'manage' } as const;

/** What every Director may see and do of their own account. */
export const ACCOUNT_ACTIONS = {
  account_show: {
    ...OWN,
    description: 'Shows your account on the gateway: its platform role and its entitlement.',
    changes: false,
    confinable: true,
    fields: {},
    cli: { words: 'account show' },
  },
  account_instances: {
    ...OWN,
    description: 'Lists the instances that you own, with their URLs and whether each is connected.',
    changes: false,
    confinable: true,
    fields: {},
    cli: { words: 'account instances', rows: 'instances' },
  },
  account_tokens: {
    ...OWN,
    description: 'Lists your bearer tokens that still work. Their secrets are never shown.',
    changes: false,
    confinable: true,
    fields: {},
    cli: { words: 'account tokens', rows: 'tokens' },
  },
  account_clients: {
    ...OWN,
    description: 'Lists the clients that you have connected by signing in.',
    changes: false,
    confinable: true,
    fields: {},
    cli: { words: 'account clients', rows: 'clients' },
  },
  account_revoke: {
    ...OWN,
    description: 'Revokes one of your tokens, or disconnects one of your clients, for good.',
    changes: true,
    confinable: true,
    fields: { id: { type: 'text', description: 'the id of the token or client, which starts with tok_' } },
    cli: { words: 'account revoke <id>', example: 'tok_5f0c2b7e9a41d3c68e10' },
  },
  account_join_link: {
    ...OWN,
    description: 'Makes an instance of yours, and the link with which its agent joins.',
    changes: true,
    tool: false,
    fields: {
      name: { type: 'text', description: "the instance's name, which goes into its URL" },
      rejoin: { type: 'flag', description: 'make a new link for an instance that you already own' },
    },
    cli: { words: 'account join-link <name>', example: 'lab' },
  },
} as const satisfies Record<string, Action>;
