import type { Member } from '../../contracts/access.ts';
import type { MemberOffer } from '../../contracts/agent-asks.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Manifest } from '../../contracts/manifest.ts';
import { type Actor, Audit } from './audit.ts';
import { actorOf, type Director, toDirector } from './directors.ts';
import { digestOf, newId, newSecret } from './identifiers.ts';
import { type DeadLink, type Obstacle, Obstructed, redeeming, setWayIn, type WayIn } from './redemption.ts';
import type { Sql } from './schema.ts';

export interface MemberInvitation {
  id: string;
  instanceId: string;
  offer: MemberOffer;
}

/** Someone who has an account, or the makings of one. */
export type Invitee = Director | { newUsername: string; way: WayIn };

/** Owners' links. The gateway notes who redeemed one, and the agent collects that and makes them a member. */
export class MemberInvitations {
  readonly #sql: Sql;
  readonly #actor: Actor;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#actor = actor;
  }

  /** The link ends no later than the access that it offers. Throws a `Failure` if too many are open. */
  create(instanceId: string, offer: MemberOffer, limits: Pick<Limits, 'invitationMs' | 'openInvitations'>) {
    const [id, code] = [newId('inv'), newSecret()];
    const expiresAt = Math.floor(Math.min(Date.now() + limits.invitationMs, offer.expiresAt ?? Infinity));
    return new Audit(this.#sql, this.#actor).change(
      async (transaction) => {
        await lockInstance(transaction, instanceId);
        if (
          (await new MemberInvitations(transaction, this.#actor).outstanding(instanceId)).length >=
          limits.openInvitations
        ) {
          throw new Failure(
            `This instance has ${limits.openInvitations} open invitations (openInvitations). ` +
              'Withdraw one with "postern people remove".',
          );
        }
        await transaction
          .insertInto('memberInvitations')
          .values({ id, digest: digestOf(code), instanceId, offer: JSON.stringify(offer), expiresAt })
          .execute();
        return { id, code, expiresAt };
      },
      () => ({ action: 'member.invited', subject: instanceId, detail: { invitationId: id, role: offer.role } }),
    );
  }

  async find(code: string): Promise<MemberInvitation | DeadLink> {
    const link = await this.#sql
      .selectFrom('memberInvitations')
      .selectAll()
      .where('digest', '=', digestOf(code))
      .executeTakeFirst();
    if (!link) return 'invitation_unknown';
    if (link.redeemedBy !== null) return 'invitation_used';
    if (link.expiresAt <= Date.now()) return 'invitation_expired';
    return { id: link.id, instanceId: link.instanceId, offer: JSON.parse(link.offer) as MemberOffer };
  }

  /** Spends an invitation that `find` gave. */
  redeem({ id, instanceId, offer }: MemberInvitation, invitee: Invitee): Promise<Director | Obstacle> {
    return redeeming(this.#sql, async (transaction) => {
      await lockInstance(transaction, instanceId);
      const director = 'id' in invitee ? invitee : await makeAccount(transaction, invitee.newUsername, invitee.way);
      const { numUpdatedRows } = await transaction
        .updateTable('memberInvitations')
        .set({ redeemedBy: director.id })
        .where('id', '=', id)
        .where('redeemedBy', 'is', null)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) throw new Obstructed('invitation_used');
      await pencilIn(transaction, instanceId, { ...offer, id, accountId: director.id });
      const detail = { invitationId: id, newAccount: !('id' in invitee) };
      await new Audit(transaction, actorOf(director, 'browser')).record({
        action: 'member.redeemed',
        subject: instanceId,
        detail,
      });
      return director;
    });
  }

  /** Those that can still be redeemed, and those whose redemption the agent has yet to collect. */
  outstanding(instanceId: string): Promise<{ id: string; redeemedBy: string | null }[]> {
    return this.#sql
      .selectFrom('memberInvitations')
      .select(['id', 'redeemedBy'])
      .where('instanceId', '=', instanceId)
      .where('collectedAt', 'is', null)
      .where((row) => row('redeemedBy', 'is not', null).or('expiresAt', '>', Date.now()))
      .execute();
  }

  /** The agent has finished with these. One that nobody has redeemed is withdrawn. */
  async close(instanceId: string, ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    await this.#sql
      .deleteFrom('memberInvitations')
      .where('instanceId', '=', instanceId)
      .where('id', 'in', ids)
      .where('redeemedBy', 'is', null)
      .where('expiresAt', '>', Date.now())
      .execute();
    await this.#sql
      .updateTable('memberInvitations')
      .set({ collectedAt: Date.now() })
      .where('instanceId', '=', instanceId)
      .where('id', 'in', ids)
      .execute();
  }
}

async function lockInstance(transaction: Sql, id: string): Promise<void> {
  await transaction
    .updateTable('instances')
    .set((row) => ({ name: row.ref('name') }))
    .where('id', '=', id)
    .execute();
}

/** The account is named by its username, since the name in the invitation is only one owner's word. */
async function makeAccount(transaction: Sql, username: string, way: WayIn): Promise<Director> {
  const row = await transaction
    .insertInto('directors')
    .values({ id: newId('dir'), username, name: username, role: 'director', createdAt: Date.now() })
    .onConflict((conflict) => conflict.column('username').doNothing())
    .returningAll()
    .executeTakeFirstOrThrow(() => new Obstructed('username_taken'));
  const director = toDirector(row);
  await setWayIn(transaction, director, way);
  return director;
}

/**
 * Adds the newcomer to the roster that the agent last published, so that the gateway admits them while the agent is
 * away. The agent's next manifest replaces this one, and the agent alone decides what they may call.
 */
async function pencilIn(transaction: Sql, instanceId: string, member: Member): Promise<void> {
  const stored = await transaction
    .selectFrom('manifests')
    .selectAll()
    .where('instanceId', '=', instanceId)
    .executeTakeFirst();
  if (!stored) return;
  const manifest = JSON.parse(stored.json) as Manifest;
  if (manifest.roster.some(({ accountId }) => accountId === member.accountId)) throw new Obstructed('already_member');
  const json = JSON.stringify({ ...manifest, roster: [...manifest.roster, member] });
  const version = stored.version + 1;
  await transaction.updateTable('manifests').set({ version, json }).where('instanceId', '=', instanceId).execute();
  await transaction.updateTable('instances').set({ manifestVersion: version }).where('id', '=', instanceId).execute();
}
