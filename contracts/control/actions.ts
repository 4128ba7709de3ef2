import { ACCOUNT_ACTIONS } from './account.ts';
import type { Action } from './action.ts';
import { EXCHANGE_ACTIONS } from './exchange.ts';
import { FLEET_ACTIONS } from './fleet.ts';
import { PLATFORM_ACTIONS } from './platform.ts';
import { WITNESS_ACTIONS } from './witness.ts';
import { SWEEP_ACTIONS } from './sweeps.ts';

/** Every control action, by name. */
export const ACTIONS = {
  ...ACCOUNT_ACTIONS,
  ...PLATFORM_ACTIONS,
  ...EXCHANGE_ACTIONS,
  ...FLEET_ACTIONS,
  ...WITNESS_ACTIONS,
  ...SWEEP_ACTIONS,
} as const satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

export const ACTION_LIST = Object.entries(ACTIONS) as [ActionName, Action][];

/** The first words of the actions' commands, with their summaries. */
export const ACTION_GROUPS: Record<string, string> = {
  account: 'Your own entitlement, instances, tokens and connected clients',
  platform: "A gateway's Directors, roles, entitlements, keys and audit trail",
  witness: "The gateway's checkpoints of an instance's journal",
  exchange: 'Offer a record domain to another Director, or import one',
  fleet: 'The admin lane: the health of every instance',
};

export function isActionName(name: string): name is ActionName {
  return Object.hasOwn(ACTIONS, name);
}
