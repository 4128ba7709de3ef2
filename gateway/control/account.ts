import { stateOf } from '../store/instances.ts';
import { joinUrl, mcpUrl } from '../../contracts/addresses.ts';
import type { ACCOUNT_ACTIONS } from '../../contracts/control/account.ts';
import { refuse } from '../../contracts/refusals.ts';
import { type Director, handleOf } from '../store/directors.ts';
import { type Token, tokenState } from '../store/tokens.ts';
import { type ActionContext, type Handlers, isoTime } from './handler.ts';

export function describeDirector(director: Director) {
  const { id, name, role, disabled, entitlement } = director;
  const expiresAt = isoTime(entitlement.expiresAt);
  return { id, login: handleOf(director), name, role, disabled, entitlement: { ...entitlement, expiresAt } };
}

/** Whether the caller's token reaches something that belongs to this instance, or with null to no one instance. */
function inReach({ principal: { grant } }: ActionContext, instanceId: string | null): boolean {
  return grant.instanceId === null || grant.instanceId === instanceId;
}

async function ownTokens(context: ActionContext): Promise<Token[]> {
  const tokens = await context.store.tokens.list({ directorId: context.principal.director.id });
  return tokens.filter(({ instanceId }) => inReach(context, instanceId));
}

async function describeWorking(context: ActionContext, kind: 'tokens' | 'clients') {
  const { store, principal } = context;
  const working = (await ownTokens(context))
    .filter(({ client }) => (client === null) === (kind === 'tokens'))
    .filter((token) => tokenState(token, principal.director, Date.now()) === 'active');
  return Promise.all(
    working.map(async ({ id, client, instanceId, scopes, createdAt, lastUsedAt, expiresAt }) => ({
      id,
      ...(client !== null && { client }),
      instance: (instanceId && (await store.instances.byId(instanceId))?.name) ?? null,
      scopes,
      createdAt: isoTime(createdAt),
      lastUsedAt: isoTime(lastUsedAt),
      expiresAt: isoTime(expiresAt),
      current: id === principal.grant.id,
    })),
  );
}

export const ACCOUNT_HANDLERS: Handlers<typeof ACCOUNT_ACTIONS> = {
  account_show: async (_, { principal }) => describeDirector(principal.director),

  async account_instances(_, context) {
    const owned = await context.store.instances.ownedBy(context.principal.director.id);
    const instances = owned
      .filter(({ id }) => inReach(context, id))
      .map((instance) => ({
        id: instance.id,
        name: instance.name,
        url: mcpUrl(context.publicUrl(), instance.name),
        state: stateOf(instance),
        lastSeenAt: isoTime(instance.lastSeenAt),
      }));
    return { instances };
  },

  account_tokens: async (_, context) => ({ tokens: await describeWorking(context, 'tokens') }),

  account_clients: async (_, context) => ({ clients: await describeWorking(context, 'clients') }),

  async account_revoke({ id }, context) {
    // The id is not echoed: it may be a secret given by mistake.
    if (!(await ownTokens(context)).some((token) => token.id === id)) {
      return refuse('token_unknown', 'No token or client of yours that this token reaches has that id.');
    }
    return { id, revokedAt: isoTime((await context.store.tokens.revoke(id)).revokedAt) };
  },

  async account_join_link({ name, rejoin }, { store: { instances }, principal: { director }, limits, publicUrl }) {
    const { joinLinkMs } = limits;
    const existing = await instances.byName(name);
    const owned = existing?.ownerId === director.id ? existing : undefined;
    if (rejoin && !owned) return refuse('not_the_owner', `You own no instance "${name}".`);
    if (!rejoin && existing) {
      const cause = owned ? `You already own an instance "${name}".` : `The name "${name}" is not free.`;
      return refuse('name_taken', cause);
    }
    const code = owned
      ? await instances.rejoin(owned.id, joinLinkMs)
      : (await instances.add({ name, ownerId: director.id, joinLinkMs })).joinCode;
    return { joinUrl: joinUrl(publicUrl(), code) };
  },
};
