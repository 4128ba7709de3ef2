import type { Selectable, UpdateObject } from 'kysely';
import { Failure } from '../../contracts/failure.ts';
import type { PlatformRole } from '../../contracts/roles.ts';
import { type Actor, Audit } from './audit.ts';
import { isId, newId } from './identifiers.ts';
import type { Sql, Tables } from './schema.ts';

/** What a Director's instances may use. `null` is no limit, or for the rate the gateway's default. */
export interface Entitlement {
  expiresAt: number | null;
  maxInstances: number | null;
  callsPerSecond: number | null;
}

export interface Director {
  id: string;
  email: string | null;
  /** In place of an email, for an account made from a member's invitation. Such an account cannot own instances. */
  username: string | null;
  name: string;
  role: PlatformRole;
  disabled: boolean;
  /** A credential made under an earlier generation is void. */
  generation: number;
  /** The version of the use policy that it last accepted. */
  acceptedPolicy: string | null;
  entitlement: Entitlement;
  createdAt: number;
}

const EMAIL = /^(?=.{3,254}$)[^\s\p{C}@<>(),;:"\\]+@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)*$/u;
/** Plain ASCII without an @, so that it can pass for neither an email nor an id, which has an underscore. */
const USERNAME = /^[a-z0-9][a-z0-9.-]{1,31}$/;
const NAME = /^[^\p{Cc}\p{Cs}]{1,200}$/u;

/** Accounts. Each change returns the account as it now is, or throws a `Failure` if there is none with that id. */
export class Directors {
  readonly #sql: Sql;
  readonly #audit: Audit;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#audit = new Audit(sql, actor);
  }

  async add(account: { email: string | null; name: string; role?: PlatformRole }): Promise<Director> {
    const email = account.email === null ? null : normalLogin(account.email);
    const name = account.name.trim();
    if (email !== null && !EMAIL.test(email)) {
      throw new Failure(`"${account.email}" is not an email address. Write one such as ada@example.com.`);
    }
    if (!NAME.test(name)) throw new Failure("A Director's name is 1 to 200 characters on one line. Give another.");
    const { role = 'director' } = account;
    const row = await this.#audit.change(
      (transaction) =>
        transaction
          .insertInto('directors')
          .values({ id: newId('dir'), email, name, role, createdAt: Date.now() })
          .onConflict((conflict) => conflict.column('email').doNothing())
          .returningAll()
          .executeTakeFirst(),
      (added) => added && { action: 'director.added', subject: added.id, detail: { login: email, role } },
    );
    if (row) return toDirector(row);
    throw new Failure(`There is already a Director with the email ${email}. Use that account, or another address.`);
  }

  async byId(id: string): Promise<Director | undefined> {
    return isId(id) ? this.#find('id', id) : undefined;
  }

  async byEmail(text: string): Promise<Director | undefined> {
    const email = normalLogin(text);
    return EMAIL.test(email) ? this.#find('email', email) : undefined;
  }

  /** By email or username. */
  async byLogin(text: string): Promise<Director | undefined> {
    const login = normalLogin(text);
    return isUsername(login) ? this.#find('username', login) : this.byEmail(login);
  }

  /** By email, username or id. */
  async named(handle: string): Promise<Director | undefined> {
    return (await this.byLogin(handle)) ?? this.byId(handle);
  }

  /** Whether the account has a way to sign in, a token or an instance. */
  async isInUse(id: string): Promise<boolean> {
    const traces = [
      this.#sql.selectFrom('directors').select('id').where('id', '=', id).where('passwordHash', 'is not', null),
      this.#sql.selectFrom('identities').select('subject').where('directorId', '=', id),
      this.#sql.selectFrom('tokens').select('id').where('directorId', '=', id),
      this.#sql.selectFrom('instances').select('id').where('ownerId', '=', id),
    ];
    for (const trace of traces) if (await trace.executeTakeFirst()) return true;
    return false;
  }

  async countEnabled(role: PlatformRole): Promise<number> {
    const holders = this.#sql.selectFrom('directors').select('id').where('role', '=', role);
    return (await holders.where('disabledAt', 'is', null).execute()).length;
  }

  async passwordHash(id: string): Promise<string | undefined> {
    const row = await this.#sql.selectFrom('directors').select('passwordHash').where('id', '=', id).executeTakeFirst();
    return row?.passwordHash ?? undefined;
  }

  acceptPolicy(id: string, version: string): Promise<Director> {
    return this.#change(id, { acceptedPolicy: version }, 'director.accepted_policy', { version });
  }

  /** Oldest first. */
  async list({ after, limit }: { after?: Director; limit?: number } = {}): Promise<Director[]> {
    let query = this.#sql.selectFrom('directors').selectAll().orderBy('createdAt').orderBy('id');
    if (after)
      query = query.where((row) => row(row.refTuple('createdAt', 'id'), '>', row.tuple(after.createdAt, after.id)));
    return (await (limit === undefined ? query : query.limit(limit)).execute()).map(toDirector);
  }

  setRole(id: string, role: PlatformRole): Promise<Director> {
    return this.#change(id, { role }, 'director.role_set', { role });
  }

  /** Also signs the Director out, so that enabling the account again revives no credential. */
  disable(id: string): Promise<Director> {
    return this.#change(id, { disabledAt: Date.now(), ...NEXT_GENERATION }, 'director.disabled');
  }

  enable(id: string): Promise<Director> {
    return this.#change(id, { disabledAt: null }, 'director.enabled');
  }

  /** Voids every credential made so far. */
  signOut(id: string): Promise<Director> {
    return this.#change(id, NEXT_GENERATION, 'director.signed_out');
  }

  /** Changes the parts that are given, and leaves the others. */
  entitle(id: string, { expiresAt, maxInstances, callsPerSecond }: Partial<Entitlement>): Promise<Director> {
    const values = { ...NO_CHANGE, entitledUntil: expiresAt, maxInstances, callsPerSecond };
    return this.#change(id, values, 'director.entitled', { expiresAt, maxInstances, callsPerSecond });
  }

  #change(id: string, values: Change, action: string, detail?: object): Promise<Director> {
    return this.#audit.change(
      (transaction) => change(transaction, id, values),
      (director) => ({ action, subject: id, detail: { login: handleOf(director), ...detail } }),
    );
  }

  async #find(column: 'id' | 'email' | 'username', value: string): Promise<Director | undefined> {
    const row = await this.#sql.selectFrom('directors').selectAll().where(column, '=', value).executeTakeFirst();
    return row && toDirector(row);
  }
}

type Change = UpdateObject<Tables, 'directors'>;

const NEXT_GENERATION: Change = { generation: (row) => row('generation', '+', 1) };
const NO_CHANGE: Change = { generation: (row) => row.ref('generation') };

/**
 * The Director, who must not be disabled, and who cannot change until the transaction ends. An empty update is the
 * row lock that both databases have.
 */
export async function lockEnabledDirector(transaction: Sql, id: string): Promise<Director> {
  const director = await change(transaction, id, NO_CHANGE);
  if (!director.disabled) return director;
  const who = handleOf(director);
  throw new Failure(`The account ${who} is disabled. Run "postern gateway director enable ${who}" first.`);
}

/** What an operator types to name this Director. */
export function handleOf({ email, username, id }: Director): string {
  return email ?? username ?? id;
}

export function actorOf(director: Director, via: Actor['via']): Actor {
  return { kind: 'director', id: director.id, name: handleOf(director), via };
}

export function toDirector(row: Selectable<Tables['directors']>): Director {
  const { id, email, username, name, role, generation, acceptedPolicy, maxInstances, callsPerSecond, createdAt } = row;
  const entitlement = { expiresAt: row.entitledUntil, maxInstances, callsPerSecond };
  const disabled = row.disabledAt !== null;
  return { id, email, username, name, role, disabled, generation, acceptedPolicy, entitlement, createdAt };
}

async function change(sql: Sql, id: string, values: Change): Promise<Director> {
  const row = await sql.updateTable('directors').set(values).where('id', '=', id).returningAll().executeTakeFirst();
  if (row) return toDirector(row);
  throw new Failure(`There is no Director with the id ${id}. See "postern gateway director list".`);
}

export function isUsername(login: string): boolean {
  return USERNAME.test(login);
}

export function normalLogin(text: string): string {
  return text.trim().toLowerCase();
}
