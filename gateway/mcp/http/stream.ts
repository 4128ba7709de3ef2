import { refuse } from '../../../contracts/refusals.ts';
import { Rejection } from '../inbound.ts';
import type { AdmittedRequest, HttpDependencies } from './request.ts';
import { McpResponse } from './response.ts';
import type { Session } from './sessions.ts';

/** Each listening stream may hold a poll at its agent, so on one replica they are bounded for a person and an instance. */
const MAX_LISTENERS = { own: 256, atInstance: 1024 };

export function refuseListener(
  { open }: HttpDependencies,
  { admitted }: Pick<AdmittedRequest, 'admitted'>,
): Rejection | undefined {
  const { own, atInstance } = open.listeners(admitted);
  if (own < MAX_LISTENERS.own && atInstance < MAX_LISTENERS.atInstance) return undefined;
  return Rejection.of(
    refuse('too_many_streams', `There are ${own} open streams of yours at this instance, and ${atInstance} in all.`),
  );
}

/** Serves the GET stream of the 2025 era, on which a client hears of changes. */
export function serveStream(
  { front, openPort, open, meters }: HttpDependencies,
  get: Omit<AdmittedRequest, 'body'>,
  session: Session,
): void {
  const { admitted, recheck } = get;
  const { raw } = get.reply.hijack();
  const response = new McpResponse(raw, {
    requests: 1,
    batch: false,
    modern: false,
    acceptsStream: true,
    drops: meters.drops,
  });
  response.keepAlive();
  const exchange = front.listen(
    { port: openPort(admitted, session.client), era: 'legacy', client: { session: session.nonce } },
    response,
  );
  open.add({ raw, response, exchanges: [exchange], admitted, recheck, onAbandoned: () => exchange.withdraw() });
}
