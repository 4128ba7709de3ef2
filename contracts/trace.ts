/* W3C Trace Context. It has the same two names as HTTP headers and in MCP's `_meta`. Postern adds no span of its own. */
import { isJsonObject, type JsonObject } from './json.ts';

export type Trace = { traceparent: string; tracestate?: string };

/** Version, trace id, parent id and flags. Only a later version may have more fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(?:-[!-~]{0,200})?$/;
const STATE_MEMBER = /^[a-z\d][a-z\d_*/@-]{0,255}=[ -<>-~]{1,256}$/;
const STATE = { members: 32, length: 1024 };

function isTraceState(value: unknown): value is string {
  if (typeof value !== 'string' || value.length > STATE.length) return false;
  const members = value.split(/[ \t]*,[ \t]*/).filter(Boolean);
  return members.length > 0 && members.length <= STATE.members && members.every((member) => STATE_MEMBER.test(member));
}

/** The valid context in a set of headers or a `_meta`, which is safe to send as headers. A bad state is left out. */
export function traceIn(carrier: unknown): Trace | undefined {
  if (!isJsonObject(carrier)) return undefined;
  const { traceparent, tracestate } = carrier;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  return isTraceState(tracestate) ? { traceparent, tracestate } : { traceparent };
}

export function traceIdOf(params: JsonObject): string | undefined {
  return traceIn(params._meta)?.traceparent.slice(3, 35);
}

/** `params` whose `_meta` holds a valid context or none: its own, or else that of the transport. */
export function withTrace(params: JsonObject, transported: Trace | undefined): JsonObject {
  const meta = isJsonObject(params._meta) ? params._meta : {};
  if (!transported && !('traceparent' in meta || 'tracestate' in meta)) return params;
  const { traceparent: _, tracestate: __, ...rest } = meta;
  return { ...params, _meta: { ...rest, ...(traceIn(meta) ?? transported) } };
}
