import { z } from 'zod';
import { type AskResult, MemberOffer } from '../../contracts/agent-asks.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Journal, Transaction } from '../../journal/journal.ts';
import type { Author, People } from './people.ts';

export const Invitation = MemberOffer.extend({ id: z.string(), linkExpiresAt: z.number() });
export type Invitation = z.infer<typeof Invitation>;

type Outcome = 'redeemed' | 'already_member' | 'withdrawn' | 'expired';
type Redeemer = NonNullable<AskResult<'invitations'>['outstanding'][number]['redeemer']>;

const THE_AGENT: Author = { actor: null, via: { kind: 'agent' } };

/**
 * Offers of membership. The gateway says only who redeemed one: what they get is what was journalled here. Changes run
 * inside a commit.
 */
export class Invitations {
  readonly #db: Journal['db'];
  readonly #people: People;

  constructor({ db }: Journal, people: People) {
    this.#db = db;
    this.#people = people;
  }

  /** Oldest first. A link that has expired stays open until the gateway says that nobody redeemed it in time. */
  open(): Invitation[] {
    const rows = this.#db.prepare<[], string>('SELECT json FROM invitations ORDER BY seq').pluck().all();
    return rows.map((json) => JSON.parse(json) as Invitation);
  }

  /** By id, or by the name that it offers. */
  named(handle: string): Invitation | undefined {
    const found = this.open().filter(({ id, name }) => id === handle || name === handle);
    if (found.length <= 1) return found[0];
    throw new Failure(`Several invitations are for "${handle}". Give the id from "postern people list".`);
  }

  add(tx: Transaction, author: Author, invitation: Invitation): Invitation {
    tx.append({ ...author, type: 'person.invited', data: invitation });
    return invitation;
  }

  withdraw(tx: Transaction, author: Author, invitation: Invitation): void {
    this.#end(tx, author, invitation, 'withdrawn');
  }

  /** With no redeemer, the link has lapsed. Does nothing if the invitation has ended meanwhile. */
  settle(tx: Transaction, id: string, redeemer: Redeemer | undefined): void {
    const invitation = this.open().find((each) => each.id === id);
    if (!invitation) return;
    if (!redeemer) return this.#end(tx, THE_AGENT, invitation, 'expired');
    const { accountId, login } = redeemer;
    const known = this.#people.list().find((member) => member.accountId === accountId);
    const { name, role, sources, expiresAt } = invitation;
    const member = known ?? this.#people.add(tx, THE_AGENT, { accountId, name, role, sources, expiresAt }, login);
    this.#end(tx, THE_AGENT, invitation, known ? 'already_member' : 'redeemed', member.id);
  }

  /** The ids of those that have ended, of which the gateway may not have heard. */
  unreported(): string[] {
    return this.#db.prepare<[], string>('SELECT id FROM unreported_invitations').pluck().all();
  }

  markReported(ids: string[]): void {
    for (const id of ids) this.#db.prepare('DELETE FROM unreported_invitations WHERE id = ?').run(id);
  }

  #end(
    tx: Transaction,
    author: Author,
    { id, name }: Invitation,
    outcome: Outcome,
    personId: string | null = null,
  ): void {
    tx.append({ ...author, type: 'person.invitation_ended', data: { id, name, outcome, personId } });
    this.#db.prepare('INSERT OR IGNORE INTO unreported_invitations VALUES (?)').run(id);
  }
}
