import type { Logger } from 'pino';
import { z } from 'zod';
import { inviteUrl } from '../../contracts/addresses.ts';
import {
  AGENT_ASKS,
  Ask,
  type AskName,
  type AskParams,
  type AskReply,
  type AskResult,
} from '../../contracts/agent-asks.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Admission } from '../auth/admission.ts';
import type { Assertions } from '../auth/assertions.ts';
import { Throttle } from '../auth/throttle.ts';
import { agentActor } from '../store/audit.ts';
import { handleOf } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import { Witness } from '../witness/witness.ts';

/** An instance may look up this many addresses, which is plenty for adding people and too few for harvesting them. */
const LOOKUP_RATE = { perSecond: 0.5, burst: 200 };

/** Each invitation may become an account. */
const INVITE_RATE = { perSecond: 1 / 60, burst: 200 };

const PUBLISH_RATE = { perSecond: 10, burst: 200 };

/** Replicas hold manifests in memory, and one tenant's must leave room for the others'. */
const MAX_MANIFEST_UNITS = 16 * 1024 * 1024;

type Handlers = { [Name in AskName]: (instanceId: string, params: AskParams<Name>) => Promise<AskResult<Name>> };

export type AnswerAsk = (instanceId: string, body: unknown) => Promise<AskReply>;

interface Dependencies {
  store: GatewayStore;
  assertions: Assertions;
  admission: Admission;
  /** Where people sign in. */
  brokerUrl: () => string;
  limits: Limits;
  log: Logger;
}

/** Answers what agents ask, over their channel or in a plain request. */
export function createAskAnswerer({ store, assertions, admission, brokerUrl, limits, log }: Dependencies): AnswerAsk {
  const [lookups, invites, publishes] = [new Throttle(), new Throttle(), new Throttle()];
  const witness = new Witness(store, log);
  const handlers: Handlers = {
    async publish(instanceId, manifest) {
      if (publishes.take(instanceId, PUBLISH_RATE) > 0) throw new Failure('The catalogue changes too often.');
      const json = JSON.stringify(manifest);
      if (json.length > MAX_MANIFEST_UNITS)
        throw new Failure('The catalogue is over 16 MB. Disable or deny some of its tools.');
      await store.fleet.notePublished(instanceId, manifest);
      if ((await store.instances.manifest(instanceId))?.json === json) return {};
      await store.instances.publish(
        instanceId,
        json,
        manifest.roster.map(({ accountId }) => accountId),
      );
      await admission.refresh(instanceId);
      return {};
    },
    grants: async (_, { ids }) => ({ revoked: await store.tokens.revokedAmong(ids) }),
    checkpoint: (instanceId, offer) => witness.judge(instanceId, offer),
    testimony: (instanceId) => witness.testify(instanceId),
    keys: () => assertions.keySet(),
    async findAccount(instanceId, { login }) {
      if (lookups.take(instanceId, LOOKUP_RATE) > 0) throw new Failure('Too many lookups. Try again in a minute.');
      return { accountId: (await store.directors.byLogin(login))?.id ?? null };
    },
    async invite(instanceId, offer) {
      if (invites.take(instanceId, INVITE_RATE) > 0) throw new Failure('Too many invitations. Try again in a minute.');
      const agent = agentActor({ id: instanceId, name: (await store.instances.byId(instanceId))?.name ?? instanceId });
      const { id, code, expiresAt } = await store.as(agent).memberInvitations.create(instanceId, offer, limits);
      return { id, inviteUrl: inviteUrl(brokerUrl(), code), linkExpiresAt: expiresAt };
    },
    async invitations(instanceId, { closed }) {
      await store.memberInvitations.close(instanceId, closed);
      const outstanding = (await store.memberInvitations.outstanding(instanceId)).map(async ({ id, redeemedBy }) => {
        const director = redeemedBy === null ? undefined : await store.directors.byId(redeemedBy);
        return { id, redeemer: director ? { accountId: director.id, login: handleOf(director) } : null };
      });
      return { outstanding: await Promise.all(outstanding) };
    },
  };

  const answer = <Name extends AskName>(instanceId: string, name: Name, params: unknown) =>
    handlers[name](instanceId, AGENT_ASKS[name].params.parse(params) as AskParams<Name>);

  return async (instanceId, body) => {
    try {
      const { name, params } = Ask.parse(body);
      if (!Object.hasOwn(handlers, name)) return { refused: `This gateway does not know "${name}". Upgrade it.` };
      return { result: await answer(instanceId, name as AskName, params) };
    } catch (error) {
      if (error instanceof Failure) return { refused: error.message };
      if (error instanceof z.ZodError) return { refused: `The request is malformed. ${z.prettifyError(error)}` };
      log.error({ err: error, instanceId }, 'An agent could not be answered');
      return { refused: 'The gateway could not answer. Try again.' };
    }
  };
}
