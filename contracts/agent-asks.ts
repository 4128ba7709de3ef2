/* What an agent asks of its gateway. The gateway believes it about its own instance only. */
import { z } from 'zod';
import { Member } from './access.ts';
import { KeySet } from './assertion.ts';
import { Manifest } from './manifest.ts';
import { CheckpointOffer, CheckpointVerdict, Testimony } from './witness.ts';

/** What an invitation offers to whoever redeems it. */
export const MemberOffer = Member.pick({ role: true, expiresAt: true }).extend({
  name: z.string().regex(/^\P{Cc}{1,100}$/u),
  sources: z.array(z.string().max(200)).max(200).nullable(),
});
export type MemberOffer = z.infer<typeof MemberOffer>;

export const MAX_CLOSED_INVITATIONS = 500;

export const MAX_ASKED_GRANTS = 500;

export const AGENT_ASKS = {
  publish: { params: Manifest, result: z.object({}) },
  /** Which of the grants under which operations run were revoked. One that has only run out was not. */
  grants: {
    params: z.object({
      ids: z
        .array(z.string().regex(/^\w{1,64}$/))
        .min(1)
        .max(MAX_ASKED_GRANTS),
    }),
    result: z.object({ revoked: z.array(z.string()) }),
  },
  checkpoint: { params: CheckpointOffer, result: CheckpointVerdict },
  testimony: { params: z.object({}), result: Testimony },
  keys: { params: z.object({}), result: KeySet },
  /** The one time that a contact field leaves an instance. */
  findAccount: { params: z.object({ login: z.string() }), result: z.object({ accountId: z.string().nullable() }) },
  invite: {
    params: MemberOffer,
    result: z.object({ id: z.string(), inviteUrl: z.string(), linkExpiresAt: z.number() }),
  },
  /** Reports the invitations that the instance has finished with, and learns of the rest. One not listed has lapsed. */
  invitations: {
    params: z.object({ closed: z.array(z.string().regex(/^inv_\w+$/)).max(MAX_CLOSED_INVITATIONS) }),
    result: z.object({
      outstanding: z.array(
        z.object({ id: z.string(), redeemer: z.object({ accountId: z.string(), login: z.string() }).nullable() }),
      ),
    }),
  },
} as const;

export type AskName = keyof typeof AGENT_ASKS;
export type AskParams<Name extends AskName> = z.infer<(typeof AGENT_ASKS)[Name]['params']>;
export type AskResult<Name extends AskName> = z.infer<(typeof AGENT_ASKS)[Name]['result']>;

export const Ask = z.object({ name: z.string(), params: z.unknown() });
export const AskReply = z.union([z.object({ refused: z.string() }), z.object({ result: z.unknown() })]);
export type AskReply = z.infer<typeof AskReply>;

/** Posted to a join link. The private half never leaves the instance. */
export const JoinRequest = z.object({
  publicKey: z.object({ kty: z.literal('OKP'), crv: z.literal('Ed25519'), x: z.base64url().length(43) }),
});

export const Joined = z.object({
  instanceId: z.string(),
  name: z.string(),
  /** The Director who owns the instance and becomes its first manager. */
  owner: z.object({ accountId: z.string(), name: z.string(), email: z.string().nullable() }),
});
export type Joined = z.infer<typeof Joined>;

/** The `greeting` of a channel's hello. */
export const Greeting = z.object({
  keys: KeySet,
  url: z.string(),
  /** Every call made since this time has gone to this agent's data folder, and to no copy of it. */
  soleSince: z.number(),
});
export type Greeting = z.infer<typeof Greeting>;
