/*
 * All that the broker may ask of the gateway's accounts. Inside the gateway these are plain calls. A separate broker
 * posts them under a login assertion, which is good for nothing else.
 */
import { z } from 'zod';

/** An account that may sign in now. A disabled one is never returned. */
export const Account = z.object({
  id: z.string(),
  name: z.string(),
  /** Its email address or username. */
  login: z.string(),
  /** Whatever was made under an earlier generation is void. */
  generation: z.int(),
  /** The version of the use policy that it last accepted. */
  acceptedPolicy: z.string().nullable(),
});
export type Account = z.infer<typeof Account>;

/** A person as a verified ID token names them. */
export const Identity = z.object({ issuer: z.string(), subject: z.string() });
export type Identity = z.infer<typeof Identity>;

/** `message` is for the person, and names cause and remedy. */
const Declined = z.object({ declined: z.string(), message: z.string() });
const SignedIn = z.union([z.object({ account: Account }), Declined]);

export const Invitation = z.discriminatedUnion('kind', [
  // From the operator, for one account: it sets that account's password, or links an identity to it.
  z.object({ kind: z.literal('account'), name: z.string(), login: z.string() }),
  // From an instance's owner: it binds a member to whoever redeems it, and never touches an existing account.
  z.object({
    kind: z.literal('member'),
    instance: z.string(),
    url: z.string(),
    name: z.string(),
    role: z.string(),
    mayCreateAccount: z.boolean(),
  }),
]);
export type Invitation = z.infer<typeof Invitation>;

export const Redemption = z.discriminatedUnion('by', [
  // An account invitation only.
  z.object({ by: z.literal('password'), password: z.string() }),
  // Links it to the invited account. For a member invitation it must resolve to an account, or may make one.
  z.object({ by: z.literal('identity'), identity: Identity, username: z.string().optional() }),
  // A member invitation only: someone who is signed in, or who makes an account.
  z.object({ by: z.literal('account'), accountId: z.string() }),
  z.object({ by: z.literal('newAccount'), username: z.string(), password: z.string() }),
]);
export type Redemption = z.infer<typeof Redemption>;

export const DIRECTORY_CALLS = {
  account: { params: z.object({ accountId: z.string() }), result: Account.nullable() },
  /** Throttled by login and by `address`. An unknown login takes as long, and reads the same, as a wrong password. */
  checkPassword: {
    params: z.object({ login: z.string(), password: z.string(), address: z.string() }),
    result: SignedIn,
  },
  /** Only an account that was linked to exactly this identity. */
  resolveIdentity: { params: Identity, result: Account.nullable() },
  invitation: { params: z.object({ code: z.string() }), result: z.union([Invitation, Declined]) },
  redeem: { params: z.object({ code: z.string(), redemption: Redemption }), result: SignedIn },
  acceptPolicy: { params: z.object({ accountId: z.string(), version: z.string() }), result: Account.nullable() },
  /** The instance that this account would reach at `/mcp/<name>`, or at `/mcp` without a name, and its sources there. */
  instance: {
    params: z.object({ accountId: z.string(), name: z.string().optional() }),
    result: z.object({ id: z.string(), name: z.string(), sources: z.array(z.string()) }).nullable(),
  },
  /** Puts a consent on the gateway's list of tokens, where it is checked on every request and can be revoked. */
  recordGrant: {
    params: z.object({
      accountId: z.string(),
      generation: z.int(),
      client: z.string(),
      instanceId: z.string().nullable(),
      scopes: z.array(z.string()),
      expiresAt: z.number(),
    }),
    result: z.object({ grantId: z.string() }).nullable(),
  },
  /** Whether the grant still works. If it does, and `extendTo` is later than its end, it now ends then. */
  grantStands: { params: z.object({ grantId: z.string(), extendTo: z.number().optional() }), result: z.boolean() },
  /** A link into the web console for one browser, under its earlier grant if it has one. Null if that has ended. */
  enterConsole: {
    params: z.object({
      accountId: z.string(),
      generation: z.int(),
      expiresAt: z.int(),
      state: z.string(),
      grantId: z.string().optional(),
    }),
    result: z.object({ url: z.string(), grantId: z.string() }).nullable(),
  },
  revokeGrant: { params: z.object({ grantId: z.string() }), result: z.null() },
} as const;

type Calls = typeof DIRECTORY_CALLS;

export type Directory = {
  [Name in keyof Calls]: (params: z.infer<Calls[Name]['params']>) => Promise<z.infer<Calls[Name]['result']>>;
};
