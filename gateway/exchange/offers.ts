import type { ColumnDefinitionBuilder as Column, SchemaModule } from 'kysely';
import type { Snapshot } from '../../contracts/exchange.ts';
import { Failure } from '../../contracts/failure.ts';
import type { Audit } from '../store/audit.ts';
import { isId } from '../store/identifiers.ts';
import type { Sql } from '../store/schema.ts';

const MAX_OPEN_OFFERS = 100;

export interface Offer extends Snapshot {
  id: string;
  offererId: string;
  /** The offerer's, so that signing out everywhere voids their offers along with their tokens. */
  generation: number;
  instanceId: string;
  entrySeq: number;
  /** As the offerer typed it. */
  recipient: string;
  /** Null if there was no such account. Nothing that the offerer sees depends on it. */
  recipientId: string | null;
  createdAt: number;
  expiresAt: number;
}

export type OpenOffer = Offer & { offerer: string; instance: string };

export interface ExchangeTables {
  offers: Offer;
}

const required = (column: Column) => column.notNull();

export function offersTable(schema: SchemaModule) {
  let table = schema
    .createTable('offers')
    .addColumn('id', 'text', (column) => column.notNull().primaryKey())
    .addColumn('offererId', 'text', (column) => column.notNull().references('directors.id'))
    .addColumn('instanceId', 'text', (column) => column.notNull().references('instances.id').onDelete('cascade'))
    .addColumn('recipientId', 'text');
  for (const name of ['recipient', 'domain', 'digest']) table = table.addColumn(name, 'text', required);
  for (const name of ['generation', 'entrySeq', 'seq', 'documents', 'bytes', 'createdAt', 'expiresAt']) {
    table = table.addColumn(name, 'bigint', required);
  }
  const indexed = ['offererId', 'recipientId', 'instanceId'];
  return [table, ...indexed.map((name) => schema.createIndex(`offers_${name}`).on('offers').column(name))];
}

/** Offers, and never what they offer. Admins read the audit trail, so its entries give only an offer's id. */
export class Offers {
  readonly #sql: Sql;
  readonly #audit: Audit;

  constructor(sql: Sql, audit: Audit) {
    this.#sql = sql;
    this.#audit = audit;
  }

  /** Clears away the Director's dead offers, and throws a `Failure` if they have too many open. */
  async makeRoom({ id, generation }: { id: string; generation: number }): Promise<void> {
    await this.#sql
      .deleteFrom('offers')
      .where('offererId', '=', id)
      .where((row) => row('expiresAt', '<=', Date.now()).or('generation', '<', generation))
      .execute();
    const open = await this.#sql.selectFrom('offers').select('id').where('offererId', '=', id).execute();
    if (open.length >= MAX_OPEN_OFFERS) throw new Failure(`You have ${MAX_OPEN_OFFERS} open offers. Withdraw some.`);
  }

  async add(offer: Offer): Promise<void> {
    await this.#audit.change(
      (sql) => sql.insertInto('offers').values(offer).execute(),
      () => ({ action: 'offer.made', subject: offer.id }),
    );
  }

  async withdraw(id: string): Promise<void> {
    await this.#audit.change(
      (sql) => sql.deleteFrom('offers').where('id', '=', id).returning('id').executeTakeFirst(),
      (deleted) => deleted && { action: 'offer.withdrawn', subject: id },
    );
  }

  async open(id: string): Promise<OpenOffer | undefined> {
    return isId(id) ? this.#open().where('offers.id', '=', id).executeTakeFirst() : undefined;
  }

  /** Those that the Director received, and those that they made, if `from` is given on that instance. Newest first. */
  list(directorId: string, { from, skip, limit }: { from: string | null; skip: number; limit: number }) {
    const made = from === null ? { offererId: directorId } : { offererId: directorId, instanceId: from };
    return this.#open()
      .where((row) => row.or([row('recipientId', '=', directorId), row.and(made)]))
      .orderBy('offers.createdAt', 'desc')
      .orderBy('offers.id')
      .offset(skip)
      .limit(limit)
      .execute();
  }

  #open() {
    return this.#sql
      .selectFrom('offers')
      .innerJoin('directors', 'directors.id', 'offererId')
      .innerJoin('instances', 'instances.id', 'instanceId')
      .selectAll('offers')
      .select(['directors.name as offerer', 'instances.name as instance'])
      .where('expiresAt', '>', Date.now())
      .whereRef('offers.generation', '=', 'directors.generation');
  }
}
