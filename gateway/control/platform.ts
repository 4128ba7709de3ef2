import { inviteUrl } from '../../contracts/addresses.ts';
import type { PLATFORM_ACTIONS } from '../../contracts/control/platform.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { hasPlatformRole, type PlatformRole } from '../../contracts/roles.ts';
import { type Director, handleOf } from '../store/directors.ts';
import { describeKeys, GATEWAY_KEY_PURPOSES } from '../store/keys.ts';
import type { GatewayStore } from '../store/store.ts';
import { describeDirector } from './account.ts';
import { type ActionContext, type Handlers, isoTime } from './handler.ts';

const PAGE_SIZE = 100;

/** `rows` were fetched one past the limit, to learn whether there are more. */
function page<Row extends { id: string }>(rows: Row[], limit: number): { rows: Row[]; nextCursor?: string } {
  return { rows: rows.slice(0, limit), nextCursor: rows.length > limit ? rows[limit - 1]?.id : undefined };
}

function checkGrant(caller: Director, role: PlatformRole): Refusal | undefined {
  if (hasPlatformRole(caller.role, role)) return undefined;
  return refuse('outranked', `You cannot give the role ${role}, since yours is ${caller.role}.`);
}

async function checkOwnerRemains({ directors }: GatewayStore, leaving: Director): Promise<Refusal | undefined> {
  if (leaving.role !== 'owner' || leaving.disabled || (await directors.countEnabled('owner')) > 1) return undefined;
  return refuse('last_owner', `${handleOf(leaving)} is the gateway's only owner.`);
}

/**
 * Changes an account that does not outrank the caller. Such changes take turns across replicas and read both accounts
 * in their turn, so that two owners cannot remove each other at once.
 */
function actOn(
  handle: string,
  { store, principal }: ActionContext,
  act: (store: GatewayStore, target: Director, caller: Director) => Promise<object>,
): Promise<object> {
  return store.inTurn(async (locked) => {
    const caller = await locked.directors.byId(principal.director.id);
    if (caller?.role !== principal.director.role || caller.disabled) {
      return refuse('platform_role_too_low', 'Your account was changed while this call waited.');
    }
    const target = await locked.directors.named(handle);
    if (!target) return refuse('director_unknown', `There is no Director "${handle}".`);
    if (hasPlatformRole(caller.role, target.role)) return act(locked, target, caller);
    return refuse('outranked', `${handleOf(target)} has the role ${target.role}, and yours is ${caller.role}.`);
  });
}

async function listKeys({ keys }: GatewayStore) {
  const listed = await describeKeys(keys, GATEWAY_KEY_PURPOSES);
  return {
    keys: listed.map((key) => ({
      ...key,
      signsFrom: isoTime(key.signsFrom),
      verifiesUntil: isoTime(key.verifiesUntil),
    })),
  };
}

export const PLATFORM_HANDLERS: Handlers<typeof PLATFORM_ACTIONS> = {
  async platform_directors({ limit = PAGE_SIZE, cursor }, { store }) {
    const after = cursor === undefined ? undefined : await store.directors.byId(cursor);
    if (cursor !== undefined && !after) return refuse('invalid_arguments', 'That cursor is not of this list.');
    const { rows, nextCursor } = page(await store.directors.list({ after, limit: limit + 1 }), limit);
    return { directors: rows.map(describeDirector), nextCursor };
  },

  platform_add_director: async ({ email, name, role = 'director' }, { store, principal }) =>
    checkGrant(principal.director, role) ?? describeDirector(await store.directors.add({ email, name, role })),

  platform_invite: ({ director }, context) =>
    actOn(director, context, async (store, target) => {
      // Whoever holds the link becomes the account, and would enter its instances as their manager.
      if (await store.directors.isInUse(target.id)) {
        return refuse('not_possible', `${handleOf(target)} is in use, so only the operator can make a link for it.`);
      }
      const code = await store.accountInvitations.create(target.id, 'welcome', context.limits.invitationMs);
      return { inviteUrl: inviteUrl(context.brokerUrl(), code) };
    }),

  platform_disable: ({ director }, context) =>
    actOn(
      director,
      context,
      async (store, target) =>
        (await checkOwnerRemains(store, target)) ?? describeDirector(await store.directors.disable(target.id)),
    ),

  platform_enable: ({ director }, context) =>
    actOn(director, context, async ({ directors }, { id }) => describeDirector(await directors.enable(id))),

  platform_sign_out: ({ director }, context) =>
    actOn(director, context, async ({ directors }, { id }) => describeDirector(await directors.signOut(id))),

  platform_set_role: ({ director, role }, context) =>
    actOn(director, context, async (store, target, caller) => {
      const refusal =
        checkGrant(caller, role) ?? (role === 'owner' ? undefined : await checkOwnerRemains(store, target));
      if (refusal) return refusal;
      // A link that was made for a weaker account must not open a stronger one.
      if (!hasPlatformRole(target.role, role)) await store.accountInvitations.withdraw(target.id);
      return describeDirector(await store.directors.setRole(target.id, role));
    }),

  platform_entitle: ({ director, expires, ...limits }, context) =>
    actOn(director, context, async ({ directors }, { id }) =>
      describeDirector(await directors.entitle(id, { expiresAt: expires, ...limits })),
    ),

  platform_keys: (_, { store }) => listKeys(store),

  async platform_rotate_keys({ purpose, compromised }, { store }) {
    for (const each of purpose ? [purpose] : GATEWAY_KEY_PURPOSES) await store.keys.rotate(each, { compromised });
    return listKeys(store);
  },

  async platform_audit({ actor, subject, action, limit = PAGE_SIZE, cursor }, { store }) {
    const idOf = async (text: string | undefined) =>
      text && (((await store.directors.named(text)) ?? (await store.instances.byName(text)))?.id ?? text);
    const query = { actorId: await idOf(actor), subject: await idOf(subject), action, before: cursor };
    const { rows, nextCursor } = page(await store.audit.list({ ...query, limit: limit + 1 }), limit);
    return { entries: rows.map((entry) => ({ ...entry, at: isoTime(entry.at) })), nextCursor };
  },
};
