import { type Actor, Audit } from './audit.ts';
import { actorOf, type Director, Directors, lockEnabledDirector } from './directors.ts';
import { digestOf, newSecret } from './identifiers.ts';
import { type DeadLink, type Obstacle, Obstructed, redeeming, setWayIn, type WayIn } from './redemption.ts';
import type { Sql, Tables } from './schema.ts';

type Purpose = Tables['accountInvitations']['purpose'];

/** The operator's links, each of which lets one account choose how it signs in. */
export class AccountInvitations {
  readonly #sql: Sql;
  readonly #actor: Actor;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#actor = actor;
  }

  /** Returns the code, and voids the account's earlier one. Redeeming a `reset` signs the account out everywhere. */
  create(directorId: string, purpose: Purpose, lifetimeMs: number): Promise<string> {
    const code = newSecret();
    return new Audit(this.#sql, this.#actor).change(
      async (transaction) => {
        const { generation } = await lockEnabledDirector(transaction, directorId);
        const link = { digest: digestOf(code), generation, purpose, expiresAt: Date.now() + lifetimeMs, usedAt: null };
        await transaction
          .insertInto('accountInvitations')
          .values({ directorId, ...link })
          .onConflict((conflict) => conflict.column('directorId').doUpdateSet(link))
          .execute();
        return code;
      },
      () => ({ action: 'director.invited', subject: directorId, detail: { purpose } }),
    );
  }

  /** Voids the account's link, if it has an unused one. */
  async withdraw(directorId: string): Promise<void> {
    await this.#sql
      .deleteFrom('accountInvitations')
      .where('directorId', '=', directorId)
      .where('usedAt', 'is', null)
      .execute();
  }

  /** The invited account. Like any credential, a link is void once the account is disabled or signed out. */
  async find(code: string): Promise<Director | DeadLink> {
    const link = await this.#sql
      .selectFrom('accountInvitations')
      .selectAll()
      .where('digest', '=', digestOf(code))
      .executeTakeFirst();
    if (!link) return 'invitation_unknown';
    if (link.usedAt !== null) return 'invitation_used';
    const director = await new Directors(this.#sql, this.#actor).byId(link.directorId);
    return director?.generation === link.generation && link.expiresAt > Date.now() ? director : 'invitation_expired';
  }

  /** Spends a code that `find` gave for this account. */
  redeem(code: string, directorId: string, way: WayIn): Promise<Director | Obstacle> {
    return redeeming(this.#sql, async (transaction) => {
      const invited = await new Directors(transaction, this.#actor).byId(directorId);
      if (!invited) throw new Obstructed('invitation_unknown');
      const actor = actorOf(invited, 'browser');
      // Locks the account before the link, as `create` does.
      await setWayIn(transaction, invited, way);
      const director = await new AccountInvitations(transaction, actor).find(code);
      if (typeof director === 'string') throw new Obstructed(director);
      const { purpose } = await transaction
        .updateTable('accountInvitations')
        .set({ usedAt: Date.now() })
        .where('digest', '=', digestOf(code))
        .where('directorId', '=', directorId)
        .returning('purpose')
        .executeTakeFirstOrThrow();
      await new Audit(transaction, actor).record({
        action: 'director.redeemed',
        subject: directorId,
        detail: { purpose },
      });
      return purpose === 'reset' ? new Directors(transaction, actor).signOut(directorId) : director;
    });
  }
}
