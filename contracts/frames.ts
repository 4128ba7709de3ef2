/*
 * The whole conversation between a gateway and an agent.
 *
 * The agent opens one SSE stream and the gateway answers with a `hello` event. From then on both sides exchange
 * packets, one a line: down in the data of SSE events, up in the bodies of POSTs that may land on any replica.
 *
 *     <replica> - <frame as JSON>
 *     <replica> <message>/<index>/<count> <slice of a large frame's JSON>
 *
 * Behind a proxy that buffers, the agent adds `?batch=first` and then `?batch=next` to the stream's URL. Each response
 * then ends after a batch of the same events, and a 204 says that the channel has ended.
 *
 * `<replica>` is the gateway replica that the packet comes from or goes to, so a replica in between passes it on
 * without reading further. The local socket carries the same packets. Frames of an unknown kind are skipped.
 */
import { z } from 'zod';
import { AnyObject } from './any-object.ts';

/** Raised only for a change that an older peer cannot skip. A gateway refuses a version that it does not speak. */
export const PROTOCOL_VERSION = 1;

export const AGENT_PATHS = { channel: '/agent/channel', packets: '/agent/packets', ask: '/agent/ask' } as const;

/** No line or POST body is longer, in UTF-16 units. At three bytes each that stays under the 1 MB that proxies allow. */
export const PACKET_UNITS = 256 * 1024;

const id = z.string().max(64);

/** Either side may call the other. The first three kinds come from the caller, the next four from the callee. */
export const Frame = z.discriminatedUnion('kind', [
  // May arrive twice; the callee runs an id once. `inherited` says that an earlier copy went to another process.
  z.object({ kind: z.literal('call'), id, body: z.unknown(), inherited: z.boolean().optional() }),
  // The caller has heard nothing for a while. The answer is `working`, `missing` or the reply again.
  z.object({ kind: z.literal('probe'), id }),
  // The callee may forget these replies.
  z.object({ kind: z.literal('received'), ids: z.array(id) }),

  z.object({ kind: z.literal('working'), id }),
  // The callee does not have the call, so the caller sends it again.
  z.object({ kind: z.literal('missing'), id }),
  // News of a call that is still running. May be lost.
  z.object({ kind: z.literal('event'), id, body: z.unknown() }),
  // May arrive twice. The first one counts.
  z.object({ kind: z.literal('reply'), id, body: z.unknown() }),

  // Agent to the replica that holds its channel, once a heartbeat. Three silent periods mean a dead channel.
  z.object({ kind: z.literal('pulse') }),
]);
export type Frame = z.infer<typeof Frame>;

/** The first event of a channel. */
export const Hello = z.object({
  /** The replica that holds the channel. */
  replica: z.string(),
  /** Counts the channels of this instance. The newest wins. */
  epoch: z.int(),
  /** The gateway's clock, from which the agent takes its offset. */
  now: z.number(),
  heartbeatMs: z.number(),
  /** Whatever the layer above wants the agent to know from the start. */
  greeting: AnyObject,
});
export type Hello = z.infer<typeof Hello>;

/** A replica that dies cannot spread its agents' return, so each heartbeat says how long it would take them all. */
export const Heartbeat = z.object({ returnWindowMs: z.number() });
export type Heartbeat = z.infer<typeof Heartbeat>;

/** The last event from a replica that is shutting down. Each agent gets its own delay, so they do not return at once. */
export const Drain = z.object({ reconnectInMs: z.number() });

/**
 * What an agent signs with its key for each request. Naming the current epoch makes a `connect` proof good for one
 * channel only, and needs no clock.
 */
export const Proof = z.object({
  sub: z.string(),
  aud: z.enum(['postern:connect', 'postern:send']),
  epoch: z.int(),
  version: z.int(),
  /** Names the agent process. */
  boot: z.string().max(64),
  /** Tells the agent's data folder from a copy of it, which has the same key. */
  folder: z.string().max(64).optional(),
  /** This process has held the channel before, so it yields to one that has taken over since. */
  resuming: z.boolean().optional(),
});
export type Proof = z.infer<typeof Proof>;

/** The body of a gateway's refusal of an agent. With `epoch`, the key was right and the agent should sign that epoch. */
export const AgentRefusal = z.object({ refused: z.string(), epoch: z.int().optional() });
export type AgentRefusal = z.infer<typeof AgentRefusal>;
