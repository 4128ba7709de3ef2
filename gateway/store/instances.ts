import canonicalize from 'canonicalize';
import type { JWK } from 'jose';
import type { Selectable } from 'kysely';
import { Failure } from '../../contracts/failure.ts';
import { type Actor, agentActor, Audit } from './audit.ts';
import { type Director, handleOf, lockEnabledDirector } from './directors.ts';
import { digestOf, isId, newId, newSecret } from './identifiers.ts';
import type { Sql, Tables } from './schema.ts';

export interface Instance {
  /** Never reused, even when the name is. */
  id: string;
  name: string;
  ownerId: string;
  /** The key that the agent proves on each connect; `null` until it has joined. */
  publicKey: JWK | null;
  /** 0 until the agent publishes. */
  manifestVersion: number;
  /** Rises with each new channel and each join. Only the channel of the current epoch counts. */
  epoch: number;
  /** The replica that last claimed the channel and has not released it. It may have died since. */
  holder: string | null;
  /** Names the agent process that opened the latest channel. */
  boot: string | null;
  /** Names that agent's data folder, which has had every call made since `soleSince`. */
  folder: string | null;
  soleSince: number;
  lastSeenAt: number | null;
  createdAt: number;
}

export function stateOf({ publicKey, holder }: Instance): 'not joined' | 'offline' | 'online' {
  return publicKey === null ? 'not joined' : holder === null ? 'offline' : 'online';
}

/** Of a longer roster, the rest can call the instance, but do not find it on their console's home page. */
const INDEXED_MEMBERS = 10_000;

/** However many of others' instances name an account, its home page shows this many. */
const LISTED_INSTANCES = 200;

const NAME = /^[a-z0-9][a-z0-9_-]{0,62}$/;

/** Instances, with their join links and manifests. */
export class Instances {
  readonly #sql: Sql;
  readonly #audit: Audit;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#audit = new Audit(sql, actor);
  }

  /** Throws a `Failure` for a bad or taken name, a disabled owner, or one whose entitlement does not allow it. */
  async add(request: {
    name: string;
    ownerId: string;
    joinLinkMs: number;
  }): Promise<{ instance: Instance; joinCode: string }> {
    const { name, ownerId, joinLinkMs } = request;
    if (!NAME.test(name)) {
      throw new Failure(
        `"${name}" cannot name an instance, since the name goes into its URL. ` +
          'Use up to 63 lower-case letters, digits, - and _, starting with a letter or digit.',
      );
    }
    const { joinCode, columns } = newJoinLink(joinLinkMs);
    return this.#audit.change(
      async (transaction) => {
        await checkEntitlement(transaction, await lockEnabledDirector(transaction, ownerId));
        const row = await transaction
          .insertInto('instances')
          .values({ id: newId('ins'), name, ownerId, createdAt: Date.now(), ...columns })
          .onConflict((conflict) => conflict.column('name').doNothing())
          .returningAll()
          .executeTakeFirst();
        if (row) return { instance: toInstance(row), joinCode };
        throw new Failure(
          `There is already an instance named ${name}. ` +
            `Choose another name, or run "postern gateway instance rejoin ${name}" for a new join link.`,
        );
      },
      ({ instance }) => ({ action: 'instance.added', subject: instance.id, detail: { name, ownerId } }),
    );
  }

  /** A new join code, which makes every earlier one unknown. The present key works until this one is redeemed. */
  async rejoin(id: string, joinLinkMs: number): Promise<string> {
    const { joinCode, columns } = newJoinLink(joinLinkMs);
    await this.#audit.change(
      (transaction) =>
        transaction
          .updateTable('instances')
          .set(columns)
          .where('id', '=', id)
          .returning('name')
          .executeTakeFirstOrThrow(() => noSuchInstance(id)),
      (detail) => ({ action: 'instance.link_made', subject: id, detail }),
    );
    return joinCode;
  }

  /**
   * Spends the code on `publicKey`, and ends the claim of any channel under the old key. A repeat with the same key
   * succeeds and changes nothing, since the first answer may have been lost.
   */
  async redeem(joinCode: string, publicKey: JWK): Promise<Instance | 'unknown' | 'used' | 'expired'> {
    const digest = digestOf(joinCode);
    const key = canonicalize(publicKey);
    const now = Date.now();
    // Anyone can present a code, so only a good one may take the write lock.
    const link = await this.#select().where('joinDigest', '=', digest).executeTakeFirst();
    if (!link) return 'unknown';
    if (link.joinUsedAt !== null) return link.publicKey === key ? toInstance(link) : 'used';
    if (link.joinExpiresAt <= now) return 'expired';
    const { id, name } = link;
    const joined = await new Audit(this.#sql, agentActor(link)).change(
      (transaction) =>
        transaction
          .updateTable('instances')
          .set((row) => ({ joinUsedAt: now, publicKey: key, epoch: row('epoch', '+', 1), holder: null }))
          .where('joinDigest', '=', digest)
          .where('joinUsedAt', 'is', null)
          .returningAll()
          .executeTakeFirst(),
      (row) => row && { action: 'instance.joined', subject: id, detail: { name } },
    );
    // Having lost a race, a second look finds the link used or gone.
    return joined ? toInstance(joined) : this.redeem(joinCode, publicKey);
  }

  async byId(id: string): Promise<Instance | undefined> {
    return isId(id) ? this.#find('id', id) : undefined;
  }

  async byName(name: string): Promise<Instance | undefined> {
    return NAME.test(name) ? this.#find('name', name) : undefined;
  }

  /** Oldest first. */
  async ownedBy(directorId: string): Promise<Instance[]> {
    return (await this.#oldestFirst().where('ownerId', '=', directorId).execute()).map(toInstance);
  }

  /** Oldest first. */
  async list(): Promise<Instance[]> {
    return (await this.#oldestFirst().execute()).map(toInstance);
  }

  /** Those that an account owns, and those whose roster names it. */
  async listing(directorId: string): Promise<Instance[]> {
    const named = this.#sql.selectFrom('rosters').select('instanceId').where('directorId', '=', directorId);
    const others = this.#select().where('id', 'in', named).where('ownerId', '!=', directorId);
    const rows = await others.orderBy('name').limit(LISTED_INSTANCES).execute();
    return [...(await this.ownedBy(directorId)), ...rows.map(toInstance)];
  }

  /** Its manifest, its join link and the tokens bound to it go with it. */
  async remove(id: string): Promise<void> {
    await this.#audit.change(
      (transaction) => transaction.deleteFrom('instances').where('id', '=', id).returning('name').executeTakeFirst(),
      (detail) => detail && { action: 'instance.removed', subject: id, detail },
    );
  }

  /** Replaces the manifest, whose roster names `accountIds`, and returns its version. */
  publish(id: string, json: string, accountIds: string[] = []): Promise<number> {
    return this.#sql.transaction().execute(async (transaction) => {
      const { manifestVersion: version } = await transaction
        .updateTable('instances')
        .set((row) => ({ manifestVersion: row('manifestVersion', '+', 1) }))
        .where('id', '=', id)
        .returning('manifestVersion')
        .executeTakeFirstOrThrow(() => noSuchInstance(id));
      await transaction
        .insertInto('manifests')
        .values({ instanceId: id, version, json })
        .onConflict((conflict) =>
          conflict.column('instanceId').doUpdateSet((row) => ({ version, json: row.ref('excluded.json') })),
        )
        .execute();
      await transaction.deleteFrom('rosters').where('instanceId', '=', id).execute();
      const members = [...new Set(accountIds)].filter(isId).slice(0, INDEXED_MEMBERS);
      const rows = members.map((directorId) => ({ instanceId: id, directorId }));
      if (rows.length > 0) await transaction.insertInto('rosters').values(rows).execute();
      return version;
    });
  }

  manifest(id: string): Promise<{ version: number; json: string } | undefined> {
    return this.#sql
      .selectFrom('manifests')
      .select(['version', 'json'])
      .where('instanceId', '=', id)
      .executeTakeFirst();
  }

  #select() {
    return this.#sql.selectFrom('instances').selectAll();
  }

  #oldestFirst() {
    return this.#select().orderBy('createdAt').orderBy('id');
  }

  async #find(column: 'id' | 'name', value: string): Promise<Instance | undefined> {
    const row = await this.#select().where(column, '=', value).executeTakeFirst();
    return row && toInstance(row);
  }
}

async function checkEntitlement(transaction: Sql, owner: Director): Promise<void> {
  const { expiresAt, maxInstances } = owner.entitlement;
  const who = handleOf(owner);
  if (owner.username !== null) {
    throw new Failure(
      `${who} was made from a member's invitation, so it cannot own instances. ` +
        'The operator can make an account that may, with "postern gateway director add".',
    );
  }
  const entitle = `postern gateway director entitle ${who}`;
  if (expiresAt !== null && expiresAt <= Date.now()) {
    throw new Failure(`The entitlement of ${who} has expired. Extend it with "${entitle} --expires 30d".`);
  }
  if (maxInstances === null) return;
  const { owned } = await transaction
    .selectFrom('instances')
    .select(({ fn }) => fn.countAll<number>().as('owned'))
    .where('ownerId', '=', owner.id)
    .executeTakeFirstOrThrow();
  if (owned < maxInstances) return;
  throw new Failure(
    `${who} has reached their limit of instances, which is ${maxInstances}. ` +
      `Remove an instance, or raise it with "${entitle} --max-instances ${owned + 1}".`,
  );
}

function newJoinLink(lifetimeMs: number) {
  const joinCode = newSecret();
  return {
    joinCode,
    columns: { joinDigest: digestOf(joinCode), joinExpiresAt: Date.now() + lifetimeMs, joinUsedAt: null },
  };
}

function noSuchInstance(id: string): Failure {
  return new Failure(`There is no instance with the id ${id}. See "postern gateway instance list".`);
}

function toInstance(row: Selectable<Tables['instances']>): Instance {
  const { id, name, ownerId, manifestVersion, epoch, holder, boot, folder, soleSince, lastSeenAt, createdAt } = row;
  const publicKey = row.publicKey === null ? null : (JSON.parse(row.publicKey) as JWK);
  return {
    id,
    name,
    ownerId,
    publicKey,
    manifestVersion,
    epoch,
    holder,
    boot,
    folder,
    soleSince,
    lastSeenAt,
    createdAt,
  };
}
