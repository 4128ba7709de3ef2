import type { Identity } from '../../contracts/directory.ts';
import { Failure } from '../../contracts/failure.ts';
import { type Actor, atomically, Audit } from './audit.ts';
import { type Director, Directors, toDirector } from './directors.ts';
import type { Sql } from './schema.ts';

/** OpenID Connect allows a subject 255 characters. */
const PART = /^[^\p{Cc}\p{Cs}]{1,255}$/u;

export function isIdentity({ issuer, subject }: Identity): boolean {
  return PART.test(issuer) && PART.test(subject);
}

/** Which account a person at an outside issuer is. Issuer and subject are compared exactly. */
export class Identities {
  readonly #sql: Sql;
  readonly #actor: Actor;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#actor = actor;
  }

  async resolve(identity: Identity): Promise<Director | undefined> {
    if (!isIdentity(identity)) return undefined;
    const row = await this.#sql
      .selectFrom('identities')
      .innerJoin('directors', 'directors.id', 'identities.directorId')
      .selectAll('directors')
      .where('issuer', '=', identity.issuer)
      .where('subject', '=', identity.subject)
      .executeTakeFirst();
    return row && toDirector(row);
  }

  /** False if the identity belongs to another account, which keeps it. */
  async link(directorId: string, { issuer, subject }: Identity): Promise<boolean> {
    if (!isIdentity({ issuer, subject })) {
      throw new Failure(
        'An issuer and a subject are each 1 to 255 characters on one line. Copy them from an ID token.',
      );
    }
    await new Audit(this.#sql, this.#actor).change(
      (transaction) =>
        transaction
          .insertInto('identities')
          .values({ issuer, subject, directorId })
          .onConflict((conflict) => conflict.doNothing())
          .returning(['issuer', 'subject'])
          .executeTakeFirst(),
      (detail) => detail && { action: 'identity.linked', subject: directorId, detail },
    );
    return (await this.resolve({ issuer, subject }))?.id === directorId;
  }

  /** Also signs the account out, ending whatever was granted through the identity. False if it was not linked. */
  unlink(directorId: string, { issuer, subject }: Identity): Promise<boolean> {
    return atomically(this.#sql, async (transaction) => {
      const { numDeletedRows } = await transaction
        .deleteFrom('identities')
        .where((row) => row.and({ issuer, subject, directorId }))
        .executeTakeFirst();
      if (numDeletedRows === 0n) return false;
      const detail = { issuer, subject };
      await new Audit(transaction, this.#actor).record({ action: 'identity.unlinked', subject: directorId, detail });
      await new Directors(transaction, this.#actor).signOut(directorId);
      return true;
    });
  }

  list(): Promise<(Identity & { directorId: string })[]> {
    return this.#sql.selectFrom('identities').selectAll().orderBy('issuer').orderBy('subject').execute();
  }
}
