import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { mcpUrl } from '../../contracts/addresses.ts';
import { type Greeting, type Joined, JoinRequest } from '../../contracts/agent-asks.ts';
import { AGENT_PATHS, type AgentRefusal, PACKET_UNITS } from '../../contracts/frames.ts';
import type { Limits } from '../../contracts/limits.ts';
import { SSE_HEADERS } from '../../relay/hub/channel.ts';
import type { Claimant } from '../../relay/hub/channels.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Assertions } from '../auth/assertions.ts';
import type { History } from '../fleet/history.ts';
import { Intake } from '../intake.ts';
import type { GatewayStore } from '../store/store.ts';
import type { AnswerAsk } from './asks.ts';
import { challenge, Proofs, type Proven } from './proofs.ts';

const ANOTHER_LINK = 'Get another with "postern gateway instance rejoin NAME".';
const DEAD_LINKS = {
  unknown: `This gateway does not know that join link. Check that it was copied whole. ${ANOTHER_LINK}`,
  used: `That join link has been used. ${ANOTHER_LINK}`,
  expired: `That join link has expired. ${ANOTHER_LINK}`,
};

const SUPERSEDED =
  'Another agent with the same key has taken over this instance, so this one stands down. Stop one of them.';

const BATCH_BYTES = 3 * PACKET_UNITS;

/** An agent posts four batches at a time. Past this many, they wait unread. */
const BATCHES_AT_ONCE = 8;

/** Only the holder of the key is told the epoch, so that answer is no failure to authenticate. */
function refuseProof(reply: FastifyReply, refusal: AgentRefusal): FastifyReply {
  reply.recognised = refusal.epoch !== undefined;
  return reply.code(401).send(refusal);
}

/**
 * In a crowd a request can wait in the kernel's queue for longer than its agent does. Serving those would keep the queue
 * long for good. The end of the connection lies behind the request, so it is read in the next turn.
 */
async function hasGivenUp({ socket }: FastifyRequest): Promise<boolean> {
  await endOfTurn();
  await endOfTurn();
  return !socket.readable;
}

/** A channel that was displaced may carry calls for this long, until its replica has noticed. */
const HANDOVER_MS = 2000;

function claimantOf({ instance, proof: { boot, folder = '' } }: Proven): Claimant {
  const takesOver = instance.folder !== null && instance.folder !== folder;
  return { boot, folder, soleSince: takesOver ? Date.now() + HANDOVER_MS : instance.soleSince };
}

export interface AgentRoutesOptions {
  store: GatewayStore;
  hub: Hub;
  assertions: Assertions;
  answerAsk: AnswerAsk;
  history: History;
  publicUrl: () => string;
  isDraining: () => boolean;
  limits: Limits;
}

/** What agents call: to join, to open their channel, to send packets and to ask. */
export async function agentRoutes(app: FastifyInstance, options: AgentRoutesOptions): Promise<void> {
  const { store, hub, assertions, answerAsk, history, publicUrl, isDraining, limits } = options;
  const proofs = new Proofs(store);
  const intake = new Intake(BATCH_BYTES, BATCHES_AT_ONCE);

  /** The newest agent wins. One that it displaced does not take the channel back while the winner lives. */
  const isDisplaced = ({ proof, instance }: Proven): boolean =>
    proof.resuming === true &&
    instance.holder !== null &&
    instance.boot !== proof.boot &&
    Date.now() - (instance.lastSeenAt ?? 0) < limits.channelDeadMs;

  app.get('/join/:code', (_, reply) =>
    reply.send('Run "postern agent join" with this link on the machine that has the tools.\n'),
  );

  app.post<{ Params: { code: string } }>('/join/:code', { bodyLimit: 1024 }, async (request, reply) => {
    const body = JoinRequest.safeParse(request.body);
    if (!body.success) return reply.code(400).send({ refused: 'Use this link with "postern agent join".' });
    const instance = await store.instances.redeem(request.params.code, body.data.publicKey);
    if (typeof instance === 'string') return reply.code(410).send({ refused: DEAD_LINKS[instance] });
    const owner = await store.directors.byId(instance.ownerId);
    if (!owner) throw new Error(`The owner of ${instance.id} has no account.`);
    const { id: accountId, name, email } = owner;
    return { instanceId: instance.id, name: instance.name, owner: { accountId, name, email } } satisfies Joined;
  });

  async function sendNextBatch(authorization: string | undefined, reply: FastifyReply): Promise<FastifyReply> {
    const proven = await proofs.toSend(authorization);
    if ('refused' in proven) return refuseProof(reply, proven);
    const { id, epoch, holder } = proven.instance;
    const batch = holder === null ? undefined : await hub.nextBatch(id, epoch, holder, () => !reply.raw.closed);
    return batch === undefined ? reply.code(204).send() : reply.headers(SSE_HEADERS).send(batch);
  }

  app.get<{ Querystring: { batch?: string } }>(
    AGENT_PATHS.channel,
    { exposeHeadRoute: false },
    async (request, reply) => {
      const { batch } = request.query;
      if (batch === 'next') return sendNextBatch(request.headers.authorization, reply);
      // The agent tries again, and its balancer takes it to a replica that is staying.
      if (isDraining()) return reply.code(503).send({ error: 'This replica is shutting down.' });
      if (await hasGivenUp(request)) return reply.hijack();
      const proven = await proofs.toConnect(request.headers.authorization);
      if ('refused' in proven) return refuseProof(reply, proven);
      if (isDisplaced(proven)) {
        history.noteRefusal(proven.instance.id, 'agent_superseded');
        return reply.code(409).send({ refused: SUPERSEDED });
      }
      const { instance, proof } = proven;
      const keys = await assertions.keySet();
      const agent = claimantOf(proven);
      const greeting: Greeting = { keys, url: mcpUrl(publicUrl(), instance.name), soleSince: agent.soleSince };
      const arrival = { instanceId: instance.id, epoch: proof.epoch, agent, greeting };
      const accepted = await (batch === 'first' ? hub.acceptBatched(arrival) : hub.accept(arrival, reply.raw));
      if (!accepted) return refuseProof(reply, challenge(proof.epoch + 1));
      return accepted === true ? reply.hijack() : reply.headers(SSE_HEADERS).send(accepted);
    },
  );

  /** Nothing is read of a stranger's batch. */
  function onRequest(request: FastifyRequest, reply: FastifyReply, next: (error?: Error) => void): void {
    const admit = (proven: Proven | AgentRefusal): unknown => {
      if ('refused' in proven) return refuseProof(reply, proven);
      return intake.enter(proven.instance.id, request, reply, next) || reply.code(429).header('retry-after', 1).send();
    };
    proofs.toSend(request.headers.authorization).then(admit, next);
  }

  app.post<{ Body: unknown }>(AGENT_PATHS.packets, { bodyLimit: BATCH_BYTES, onRequest }, async (request, reply) => {
    const proven = await proofs.toSend(request.headers.authorization);
    if ('refused' in proven) return refuseProof(reply, proven);
    if (typeof request.body === 'string') await hub.receive(proven.instance.id, request.body);
    return reply.code(204).send();
  });

  // For the CLI, which has the instance's key but no channel.
  app.post(AGENT_PATHS.ask, { bodyLimit: 64 * 1024 }, async (request, reply) => {
    const proven = await proofs.toSend(request.headers.authorization);
    return 'refused' in proven ? refuseProof(reply, proven) : answerAsk(proven.instance.id, request.body);
  });
}
