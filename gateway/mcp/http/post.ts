import type { IncomingHttpHeaders } from 'node:http';
import { type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Limits } from '../../../contracts/limits.ts';
import { refuse } from '../../../contracts/refusals.ts';
import { placeOf } from '../../auth/gate.ts';
import { traceIn } from '../../../contracts/trace.ts';
import type { Peer } from '../exchange.ts';
import { negotiate } from '../handlers.ts';
import { type Classified, classify, introductionOf, isRequest, parseJson, Rejection, unparsable } from '../inbound.ts';
import { checkMirroredHeaders } from './mirrored-headers.ts';
import type { AdmittedRequest, HttpDependencies } from './request.ts';
import { refuseListener } from './stream.ts';
import { McpResponse } from './response.ts';
import type { Session, Sessions } from './sessions.ts';

/** Only this revision has batches. */
const BATCH_REVISION = '2025-03-26';
const MAX_BATCH = 20;

const utf8 = new TextDecoder('utf-8', { fatal: true });

function header(headers: IncomingHttpHeaders, name: string): string | undefined {
  return headers[name]?.toString();
}

/** Serves the POST of an admitted caller, or says why not. */
export async function servePost(
  dependencies: HttpDependencies,
  post: AdmittedRequest,
): Promise<{ rejection: Rejection; body?: unknown } | undefined> {
  const parsed = readBody(post.body, dependencies.limits);
  if (parsed instanceof Rejection) return { rejection: parsed };
  const { body } = parsed;
  const { headers } = post;
  const classified = classify(body, {
    revision: header(headers, 'mcp-protocol-version'),
    method: header(headers, 'mcp-method'),
  });
  if (classified instanceof Rejection) return { rejection: classified, body };
  const peer: Peer | Rejection = await (classified.era === 'modern' ? modernPeer : legacyPeer)(
    dependencies,
    post,
    classified,
    Array.isArray(body),
  );
  if (peer instanceof Rejection) return { rejection: peer, body };
  peer.trace = traceIn(headers);
  respond(dependencies, post, peer, classified.messages, Array.isArray(body));
  return undefined;
}

function readBody(bytes: Buffer | undefined, limits: Limits): { body: unknown } | Rejection {
  try {
    return parseJson(utf8.decode(bytes), limits.jsonDepth);
  } catch {
    return unparsable('it is not UTF-8');
  }
}

async function modernPeer(dependencies: HttpDependencies, post: AdmittedRequest, { messages }: Classified) {
  const { admitted, headers } = post;
  const [message] = messages as [JSONRPCMessage];
  const { name, capabilities, logLevel } = introductionOf(message, 'modern');
  const port = dependencies.openPort(admitted, name);
  const idempotencyKey = header(headers, 'idempotency-key');
  const peer: Peer = { port, era: 'modern', client: { capabilities, logLevel, idempotencyKey } };
  if (!isRequest(message)) return peer;
  const tool =
    message.method === 'tools/call' ? (await port.view()).tools.get(String(message.params?.name)) : undefined;
  const crowded = message.method === 'subscriptions/listen' ? refuseListener(dependencies, post) : undefined;
  return checkMirroredHeaders(headers, message, tool?.inputSchema) ?? crowded ?? peer;
}

function legacyPeer(
  { openPort, sessions }: HttpDependencies,
  post: AdmittedRequest,
  { messages }: Classified,
  batch: boolean,
) {
  const { admitted, headers, reply } = post;
  const [first] = messages as [JSONRPCMessage];
  let session: Session | undefined;
  if (!batch && isRequest(first) && first.method === 'initialize') {
    const { name, capabilities = {} } = introductionOf(first, 'legacy');
    const revision = negotiate(String(first.params?.protocolVersion));
    const holder = { directorId: admitted.director.id, instanceId: placeOf(admitted) };
    reply.raw.setHeader('mcp-session-id', sessions.mint({ ...holder, revision, client: name, capabilities }));
  } else {
    const named = sessionOf(sessions, post);
    if (named instanceof Rejection) return named;
    session = named;
  }
  const revision = session?.revision ?? header(headers, 'mcp-protocol-version') ?? BATCH_REVISION;
  if (batch && (revision !== BATCH_REVISION || messages.length > MAX_BATCH)) {
    const cause = `A batch needs revision ${BATCH_REVISION}, and holds at most ${MAX_BATCH} messages.`;
    return Rejection.of(refuse('malformed_request', cause), ProtocolErrorCode.InvalidRequest);
  }
  const idempotencyKey = header(headers, 'idempotency-key');
  const client = { session: session?.nonce, capabilities: session?.capabilities, idempotencyKey };
  return { port: openPort(admitted, session?.client ?? ''), era: 'legacy', client } satisfies Peer;
}

/** A request without a session is served too, as from a client that declared nothing. */
export function sessionOf(sessions: Sessions, { admitted, headers }: Pick<AdmittedRequest, 'admitted' | 'headers'>) {
  const id = header(headers, 'mcp-session-id');
  if (id === undefined) return undefined;
  return (
    sessions.open(id, admitted.director.id, placeOf(admitted)) ??
    Rejection.of(refuse('session_unknown', 'That session id is not one of yours at this instance.'))
  );
}

function respond(
  { front, open, meters }: HttpDependencies,
  post: AdmittedRequest,
  peer: Peer,
  messages: JSONRPCMessage[],
  batch: boolean,
) {
  const { admitted, recheck } = post;
  const { raw } = post.reply.hijack();
  if (batch) post.charge(messages.length - 1);
  for (const message of messages) if (!isRequest(message)) front.accept(message, peer);
  const requests = messages.filter(isRequest);
  if (requests.length === 0) return void raw.writeHead(202).end();

  const modern = peer.era === 'modern';
  const acceptsStream = /text\/event-stream|\*\/\*/.test(post.headers.accept ?? '');
  const response = new McpResponse(raw, {
    requests: requests.length,
    batch,
    modern,
    acceptsStream,
    stepUp: post.stepUp,
    drops: meters.drops,
  });
  const exchanges = requests.map((request) => front.serve(request, peer, response));
  // Closing the stream is how a client of the 2026 era cancels. An older client may just have lost its connection.
  const onAbandoned = (): void => exchanges.forEach((exchange) => modern && exchange.withdraw());
  open.add({ raw, response, exchanges, admitted, recheck, onAbandoned });
}
