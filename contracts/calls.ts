/* What the MCP front asks of an agent and what comes back, whichever protocol era or transport the client uses. */
import { z } from 'zod';
import { AnyObject } from './any-object.ts';
import type { JsonObject } from './json.ts';

/** What the agent needs to know of the client. None of it carries authority. */
export const ClientContext = z.object({
  /** Names the session or stdio connection. Absent in the 2026 era over HTTP, which has none. */
  session: z.string().optional(),
  /** The client's own JSON-RPC id, by which it may later cancel. */
  requestId: z.union([z.string(), z.number()]).optional(),
  capabilities: AnyObject.optional(),
  /** The client takes questions as requests on the open stream, not as an `input_required` result. */
  takesRequests: z.boolean().optional(),
  logLevel: z.string().optional(),
  idempotencyKey: z.string().optional(),
});
export type ClientContext = z.infer<typeof ClientContext>;

/** `method` is an MCP method or one of `CONTROL`. There is no actor field: identity comes from the connection. */
export const AgentRequest = z.object({ method: z.string(), params: AnyObject, client: ClientContext });
export type AgentRequest = z.infer<typeof AgentRequest>;

/** Requests that MCP has no method for. The agent is where they meet their calls, so they work from any replica. */
export const CONTROL = {
  /** `{callId}`, or `{requestId}` within the session: the client no longer wants that call. */
  withdraw: 'postern/withdraw',
  /** `{callId}`: answer that call now, with its handle if it is still running. */
  handOff: 'postern/handOff',
  /** `{operationId, responses?, errors?}`: the client's answers to an operation's questions, by key. */
  answer: 'postern/answer',
  /** `ListenParams`: waits for what sources announce, and answers `Heard`. */
  listen: 'postern/listen',
} as const;

export const ListenParams = z.object({ cursor: z.string().optional(), uris: z.array(z.string()).optional() });

export const Heard = z.object({
  cursor: z.string(),
  notifications: z.array(z.object({ method: z.string(), params: AnyObject })),
});
export type Heard = z.infer<typeof Heard>;

/** The tool or prompt that a request names, to which its assertion is bound. No real name is long enough to be cut. */
export function calledName({ params }: Pick<AgentRequest, 'params'>): string {
  return typeof params.name === 'string' ? params.name.slice(0, 128) : '';
}

/** The body of a call frame from the gateway. */
export const RemoteCall = z.object({ assertion: z.string(), request: AgentRequest });
export type RemoteCall = z.infer<typeof RemoteCall>;

/** A server's request to the person: elicitation, sampling or roots. */
export const Question = z.object({ method: z.string(), params: AnyObject.optional() });
export type Question = z.infer<typeof Question>;

export const CallEvent = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('notification'), method: z.string(), params: AnyObject }),
  z.object({ kind: z.literal('question'), operationId: z.string(), key: z.string(), question: Question }),
]);
export type CallEvent = z.infer<typeof CallEvent>;

export const RpcError = z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() });
export type RpcError = z.infer<typeof RpcError>;

/** `operationId` is given where it may differ from the call's own id. */
const explained = {
  code: z.string(),
  message: z.string(),
  operationId: z.string().optional(),
  scope: z.string().optional(),
};

export const Outcome = z.discriminatedUnion('status', [
  z.object({ status: z.literal('done'), result: AnyObject }),
  // The source answered with a JSON-RPC error.
  z.object({ status: z.literal('error'), error: RpcError }),
  z.object({ status: z.literal('refused'), ...explained }),
  z.object({ status: z.literal('unknown'), ...explained }),
  // The operation carries on, and can be looked up.
  z.object({
    status: z.literal('running'),
    operationId: z.string(),
    startedAt: z.string(),
    awaitingApproval: z.boolean().optional(),
  }),
  // The operation waits until the call is repeated with answers.
  z.object({ status: z.literal('asking'), operationId: z.string(), questions: z.record(z.string(), Question) }),
  // The client cancelled the call and expects no response.
  z.object({ status: z.literal('withdrawn') }),
]);
export type Outcome = z.infer<typeof Outcome>;

export function done(result: JsonObject = {}): Outcome {
  return { status: 'done', result };
}

/** JSON-RPC's own codes. */
export const RPC_ERRORS = { methodNotFound: -32_601, invalidParams: -32_602, internal: -32_603 } as const;
