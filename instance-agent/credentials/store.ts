import type { Statement } from 'better-sqlite3';
import type { Journal, Transaction } from '../../journal/journal.ts';
import type { Author } from '../people/people.ts';

/** The holder of what belongs to no person. */
const INSTANCE = '';

/** The data of `credential.set` and `credential.removed`. Without `personId` the credential is the instance's own. */
export type CredentialData = { personId?: string | undefined; name: string };

/** Secrets that sources use. The journal says who changed which, and never holds a value. */
export class CredentialStore {
  readonly #db: Journal['db'];
  readonly #read: Statement<[string, string], string>;

  constructor({ db }: Journal) {
    this.#db = db;
    this.#read = db
      .prepare<[string, string], string>('SELECT value FROM credentials WHERE holder = ? AND name = ?')
      .pluck();
  }

  get(name: string, personId = INSTANCE): string | undefined {
    return this.#read.get(personId, name);
  }

  list(): (CredentialData & { setAt: string })[] {
    return this.#db
      .prepare<[], { holder: string; name: string; setAt: string }>(
        'SELECT holder, name, setAt FROM credentials ORDER BY name, holder',
      )
      .all()
      .map(({ holder, name, setAt }) => ({ name, personId: holder === INSTANCE ? undefined : holder, setAt }));
  }

  set(tx: Transaction, author: Author, { personId, name }: CredentialData, value: string): void {
    this.#db
      .prepare('INSERT OR REPLACE INTO credentials VALUES (?, ?, ?, ?)')
      .run(personId ?? INSTANCE, name, value, new Date().toISOString());
    tx.append({ ...author, type: 'credential.set', data: { personId, name } });
  }

  /** Returns whether there was one. */
  remove(tx: Transaction, author: Author, { personId, name }: CredentialData): boolean {
    const { changes } = this.#db
      .prepare('DELETE FROM credentials WHERE holder = ? AND name = ?')
      .run(personId ?? INSTANCE, name);
    if (changes > 0) tx.append({ ...author, type: 'credential.removed', data: { personId, name } });
    return changes > 0;
  }
}
