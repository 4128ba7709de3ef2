import { PLATFORM_ROLES } from '../roles.ts';
import type { Action, Field } from './action.ts';

const ADMIN = { role: 'admin', scope: 'manage' } as const;
const OWNER = { role: 'owner', scope: 'manage' } as const;

const director = { type: 'text', description: "the Director's email, username or id" } as const satisfies Field;
const role = { type: 'choice', of: PLATFORM_ROLES, description: 'the platform role' } as const satisfies Field;
const PAGE = {
  limit: { type: 'integer', min: 1, max: 500, optional: true, description: 'how many to return (default: 100)' },
  cursor: { type: 'text', optional: true, description: 'the nextCursor of the page before' },
} as const satisfies Record<string, Field>;

/** What those who run the gateway may do. */
export const PLATFORM_ACTIONS = {
  platform_directors: {
    ...ADMIN,
    description: "Lists the gateway's Directors, oldest first, with their roles and entitlements.",
    changes: false,
    fields: PAGE,
    cli: { words: 'platform directors', rows: 'directors' },
  },
  platform_add_director: {
    ...ADMIN,
    description: 'Makes an account. Its holder signs in through an issuer, or with a link from platform invite.',
    changes: true,
    fields: {
      email: { type: 'text', description: 'the address that they sign in with' },
      name: { type: 'text', description: 'the name to show' },
      role: { ...role, optional: true, description: 'the platform role (default: director)' },
    },
    cli: { words: 'platform add-director <email>', example: 'ada@example.com --name Ada' },
  },
  platform_invite: {
    ...ADMIN,
    description: 'Makes the link with which a new account chooses how it signs in.',
    changes: true,
    tool: false,
    fields: { director },
    cli: { words: 'platform invite <director>', example: 'ada@example.com' },
  },
  platform_disable: {
    ...ADMIN,
    description: "Disables a Director's account, and voids its tokens for good.",
    changes: true,
    fields: { director },
    cli: { words: 'platform disable <director>', example: 'ada@example.com' },
  },
  platform_enable: {
    ...ADMIN,
    description: 'Lets a disabled Director sign in again.',
    changes: true,
    fields: { director },
    cli: { words: 'platform enable <director>', example: 'ada@example.com' },
  },
  platform_sign_out: {
    ...ADMIN,
    description: 'Voids every token and sign-in of a Director.',
    changes: true,
    fields: { director },
    cli: { words: 'platform sign-out <director>', example: 'ada@example.com' },
  },
  platform_set_role: {
    ...ADMIN,
    description: "Sets a Director's platform role, up to your own.",
    changes: true,
    fields: { director, role },
    cli: { words: 'platform set-role <director> <role>', example: 'ada@example.com admin' },
  },
  platform_entitle: {
    ...ADMIN,
    description: "Sets the given parts of a Director's entitlement. Null lifts a limit.",
    changes: true,
    fields: {
      director,
      expires: { type: 'time', optional: true, nullAs: 'never', description: 'an ISO 8601 time, or a span like 30d' },
      maxInstances: { type: 'integer', min: 0, optional: true, nullAs: 'unlimited', description: 'instances to own' },
      callsPerSecond: { type: 'integer', min: 1, optional: true, nullAs: 'default', description: 'the rate of calls' },
    },
    cli: { words: 'platform entitle <director>', example: 'ada@example.com --expires 30d --max-instances 3' },
  },
  platform_keys: {
    ...ADMIN,
    description: "Lists the gateway's signing keys, without their private parts.",
    changes: false,
    fields: {},
    cli: { words: 'platform keys', rows: 'keys' },
  },
  platform_rotate_keys: {
    ...OWNER,
    description: 'Replaces the signing keys. Nobody is signed out, unless the old ones are called compromised.',
    changes: true,
    fields: {
      purpose: { type: 'choice', of: ['access', 'assertion'], optional: true, description: 'only this kind of key' },
      compromised: { type: 'flag', description: 'stop trusting the old keys at once' },
    },
    cli: { words: 'platform rotate-keys', rows: 'keys' },
  },
  platform_audit: {
    ...ADMIN,
    description: "Reads the gateway's audit trail, newest first: who changed what.",
    changes: false,
    fields: {
      actor: { type: 'text', optional: true, description: "only what this Director did, or this actor's id" },
      subject: { type: 'text', optional: true, description: 'only what was done to this Director, instance or id' },
      action: { type: 'text', optional: true, description: 'only this kind of entry, such as director.disabled' },
      ...PAGE,
    },
    cli: { words: 'platform audit', example: '--subject ada@example.com', rows: 'entries' },
  },
} as const satisfies Record<string, Action>;
