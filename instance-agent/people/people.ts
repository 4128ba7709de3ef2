import { randomBytes } from 'node:crypto';
import { isCurrent, type Member } from '../../contracts/access.ts';
import type { Actor, EntryDraft } from '../../contracts/entry.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Journal, Transaction } from '../../journal/journal.ts';
import type { PersonData } from './projection.ts';

/** Who makes a change, and through what. */
export type Author = Pick<EntryDraft, 'actor' | 'via' | 'operationId'>;

export type Access = Pick<Member, 'role' | 'sources' | 'expiresAt'>;

export function actorOf({ id, name, role }: Member): Actor {
  return { id, name, role };
}

/** The registry of who may use this instance. Changes run inside a commit, and throw a `Failure` to refuse. */
export class People {
  readonly #db: Journal['db'];
  #byAccount: Map<string, Member> | undefined;

  constructor(journal: Journal) {
    this.#db = journal.db;
    journal.onCommitted((entries) => {
      if (entries.some(({ type }) => type.startsWith('person.'))) this.#byAccount = undefined;
    });
  }

  /** Everyone who has not been removed, oldest first, including those whose access has expired. */
  list(): Member[] {
    const rows = this.#db
      .prepare<[], Omit<Member, 'sources'> & { sources: string | null }>(
        'SELECT id, accountId, name, role, sources, expiresAt FROM people WHERE NOT removed ORDER BY addedSeq',
      )
      .all();
    return rows.map((row) => ({ ...row, sources: JSON.parse(row.sources ?? 'null') as string[] | null }));
  }

  /** The person whom a Director is here, by what is committed, if they have access now. */
  resolve(accountId: string): Member | undefined {
    // A cache filled inside a transaction could outlive a rollback.
    const byAccount = this.#byAccount ?? new Map(this.list().map((member) => [member.accountId, member]));
    if (!this.#db.inTransaction) this.#byAccount = byAccount;
    const member = byAccount.get(accountId);
    return member && isCurrent(member) ? member : undefined;
  }

  /** The longest-standing manager, for whom the machine's own user acts. */
  owner(): Member {
    const owner = this.list().find(isLastingManager);
    if (!owner) throw new Failure('This instance has no manager. Run "postern agent join" again.');
    return owner;
  }

  /** The id of whoever has or had this name. Someone who is still here comes first. */
  idOf(name: string): string | undefined {
    const query = 'SELECT id FROM people WHERE name = ? COLLATE NOCASE ORDER BY removed, addedSeq';
    return this.#db.prepare<[string], string>(query).pluck().get(name);
  }

  emailOf(personId: string): string | undefined {
    return this.#db.prepare<[string], string>('SELECT email FROM contacts WHERE person_id = ?').pluck().get(personId);
  }

  /** Finds a person by their email or username, or by id. */
  find(handle: string): Member | undefined {
    const query = this.#db.prepare<[string], string>('SELECT person_id FROM contacts WHERE email = ?');
    const id = query.pluck().get(handle.trim()) ?? handle;
    return this.list().find((each) => each.id === id);
  }

  named(handle: string): Member {
    const member = this.find(handle);
    if (!member) throw new Failure(`"${handle}" is not one of this instance's people. See "postern people list".`);
    return member;
  }

  /** Someone who returns keeps their id, so that their history stays theirs. */
  add(tx: Transaction, author: Author, person: Omit<Member, 'id'>, email: string | null): Member {
    const earlier = this.#db
      .prepare<[string], { id: string; removed: number }>('SELECT id, removed FROM people WHERE accountId = ?')
      .get(person.accountId);
    if (earlier && !earlier.removed) {
      throw new Failure(`${email ?? person.name} is already here. Change their access with "postern people set-role".`);
    }
    const member = { ...person, id: earlier?.id ?? `per_${randomBytes(8).toString('hex')}` };
    tx.append({ ...author, type: 'person.added', data: dataOf(member) });
    if (email !== null) this.#db.prepare('INSERT OR REPLACE INTO contacts VALUES (?, ?)').run(member.id, email);
    return member;
  }

  change(tx: Transaction, author: Author, member: Member, changes: Partial<Omit<Member, 'id'>>): Member {
    const changed = { ...member, ...changes };
    if (!isLastingManager(changed)) this.#keepAManagerBesides(member);
    tx.append({ ...author, type: 'person.changed', data: dataOf(changed) });
    return changed;
  }

  remove(tx: Transaction, author: Author, member: Member): void {
    this.#keepAManagerBesides(member);
    tx.append({ ...author, type: 'person.removed', data: { personId: member.id, name: member.name } });
    this.#db.prepare('DELETE FROM contacts WHERE person_id = ?').run(member.id);
    this.#db.prepare('DELETE FROM credentials WHERE holder = ?').run(member.id);
  }

  #keepAManagerBesides(member: Member): void {
    if (this.list().some((other) => other.id !== member.id && isLastingManager(other))) return;
    throw new Failure(`${member.name} is the last manager whose access does not expire. Make someone else one first.`);
  }
}

function isLastingManager({ role, expiresAt }: Member): boolean {
  return role === 'manager' && expiresAt === null;
}

function dataOf({ id, accountId, name, role, sources, expiresAt }: Member): PersonData {
  return { personId: id, accountId, name, role, sources, expiresAt };
}
