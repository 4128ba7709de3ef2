import type { FastifyInstance, FastifyReply } from 'fastify';
import { mcpUrl } from '../../contracts/addresses.ts';
import { type Greeting, type Joined, JoinRequest } from '../../contracts/agent-asks.ts';
import { AGENT_PATHS, PACKET_UNITS } from '../../contracts/frames.ts';
import type { Limits } from '../../contracts/limits.ts';
import { SSE_HEADERS } from '../../relay/hub/channel.ts';
import type { Hub } from '../../relay/hub/hub.ts';
import type { Assertions } from '../auth/assertions.ts';
import type { History } from '../fleet/history.ts';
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
    if ('refused' in proven) return reply.code(401).send(proven);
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
      const proven = await proofs.toConnect(request.headers.authorization);
      if ('refused' in proven) return reply.code(401).send(proven);
      if (isDisplaced(proven)) {
        history.noteRefusal(proven.instance.id, 'agent_superseded');
        return reply.code(409).send({ refused: SUPERSEDED });
      }
      const { instance, proof } = proven;
      const greeting: Greeting = { keys: await assertions.keySet(), url: mcpUrl(publicUrl(), instance.name) };
      const arrival = { instanceId: instance.id, epoch: proof.epoch, boot: proof.boot, greeting };
      const accepted = await (batch === 'first' ? hub.acceptBatched(arrival) : hub.accept(arrival, reply.raw));
      if (!accepted) return reply.code(401).send(challenge(proof.epoch + 1));
      return accepted === true ? reply.hijack() : reply.headers(SSE_HEADERS).send(accepted);
    },
  );

  app.post<{ Body: unknown }>(AGENT_PATHS.packets, { bodyLimit: 3 * PACKET_UNITS }, async (request, reply) => {
    const proven = await proofs.toSend(request.headers.authorization);
    if ('refused' in proven) return reply.code(401).send(proven);
    if (typeof request.body === 'string') await hub.receive(proven.instance.id, request.body);
    return reply.code(204).send();
  });

  // For the CLI, which has the instance's key but no channel.
  app.post(AGENT_PATHS.ask, { bodyLimit: 64 * 1024 }, async (request, reply) => {
    const proven = await proofs.toSend(request.headers.authorization);
    return 'refused' in proven ? reply.code(401).send(proven) : answerAsk(proven.instance.id, request.body);
  });
}
