import { type Director, Directors, lockEnabledDirector } from './directors.ts';
import { digestOf, newSecret } from './identifiers.ts';
import { type DeadLink, type Obstacle, Obstructed, redeeming, setWayIn, type WayIn } from './redemption.ts';
import type { Sql, Tables } from './schema.ts';

type Purpose = Tables['accountInvitations']['purpose'];

/** The operator's links, each of which lets one account choose how it signs in. */
export class AccountInvitations {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Returns the code, and voids the account's earlier one. Redeeming a `reset` signs the account out everywhere. */
  create(directorId: string, purpose: Purpose, lifetimeMs: number): Promise<string> {
    const code = newSecret();
    return this.#sql.transaction().execute(async (transaction) => {
      const { generation } = await lockEnabledDirector(transaction, directorId);
      const link = { digest: digestOf(code), generation, purpose, expiresAt: Date.now() + lifetimeMs, usedAt: null };
      await transaction
        .insertInto('accountInvitations')
        .values({ directorId, ...link })
        .onConflict((conflict) => conflict.column('directorId').doUpdateSet(link))
        .execute();
      return code;
    });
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
    const director = await new Directors(this.#sql).byId(link.directorId);
    return director?.generation === link.generation && link.expiresAt > Date.now() ? director : 'invitation_expired';
  }

  /** Spends a code that `find` gave for this account. */
  redeem(code: string, directorId: string, way: WayIn): Promise<Director | Obstacle> {
    return redeeming(this.#sql, async (transaction) => {
      const directors = new Directors(transaction);
      // Locks the account before the link, as `create` does.
      await setWayIn(transaction, directorId, way);
      const director = await new AccountInvitations(transaction).find(code);
      if (typeof director === 'string') throw new Obstructed(director);
      const { purpose } = await transaction
        .updateTable('accountInvitations')
        .set({ usedAt: Date.now() })
        .where('digest', '=', digestOf(code))
        .where('directorId', '=', directorId)
        .returning('purpose')
        .executeTakeFirstOrThrow();
      return purpose === 'reset' ? directors.signOut(directorId) : director;
    });
  }
}
