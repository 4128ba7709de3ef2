import { randomBytes } from 'node:crypto';
import type { SchemaModule } from 'kysely';
import type { Sql } from './schema.ts';

/** Whom a change is put down to. The name is kept as it was then. */
export interface Actor {
  /** An operator is an OS user at the gateway's own store. The gateway acts by itself only for upkeep and sign-in. */
  kind: 'director' | 'operator' | 'agent' | 'gateway';
  id: string;
  name: string;
  via: 'api' | 'mcp' | 'console' | 'cli' | 'browser' | 'channel' | 'job';
  /** The token or grant that a Director acted under. */
  tokenId?: string;
}

export const THE_GATEWAY: Actor = { kind: 'gateway', id: 'gateway', name: 'gateway', via: 'job' };

export function agentActor({ id, name }: { id: string; name: string }): Actor {
  return { kind: 'agent', id, name, via: 'channel' };
}

export interface Deed {
  /** A noun and what befell it, such as `director.disabled`. */
  action: string;
  /** The id of the Director, instance or other thing concerned. */
  subject: string;
  /** Never a secret, nor a digest of one. */
  detail?: object;
}

export interface AuditEntry extends Required<Deed> {
  id: string;
  at: number;
  actor: Actor;
}

export interface AuditTables {
  audit: { id: string; at: number; actorId: string; actor: string; action: string; subject: string; detail: string };
}

const FILTERS = ['actorId', 'subject', 'action'] as const;

export function auditTable(schema: SchemaModule) {
  let table = schema
    .createTable('audit')
    .addColumn('id', 'text', (column) => column.notNull().primaryKey())
    .addColumn('at', 'bigint', (column) => column.notNull());
  for (const name of [...FILTERS, 'actor', 'detail']) table = table.addColumn(name, 'text', (each) => each.notNull());
  return [table, ...FILTERS.map((name) => schema.createIndex(`audit_${name}`).on('audit').columns([name, 'id']))];
}

let lastTick = 0;

/** Ids sort by time, and strictly within one process, so that they serve as cursors without a shared counter. */
function nextId(now: number): string {
  lastTick = Math.max(lastTick + 1, now * 1000);
  return `aud_${lastTick.toString(16).padStart(14, '0')}${randomBytes(3).toString('hex')}`;
}

/** Runs `work` in the transaction that `sql` is, or else in a new one. */
export function atomically<Result>(sql: Sql, work: (transaction: Sql) => Promise<Result>): Promise<Result> {
  return sql.isTransaction ? work(sql) : sql.transaction().execute(work);
}

/** Who changed what at the gateway. Entries are only ever added, and by the store itself for its own changes. */
export class Audit {
  readonly #sql: Sql;
  readonly #actor: Actor;

  constructor(sql: Sql, actor: Actor) {
    this.#sql = sql;
    this.#actor = actor;
  }

  async record({ action, subject, detail = {} }: Deed): Promise<void> {
    const at = Date.now();
    const texts = { actor: JSON.stringify(this.#actor), detail: JSON.stringify(detail) };
    await this.#sql
      .insertInto('audit')
      .values({ id: nextId(at), at, actorId: this.#actor.id, action, subject, ...texts })
      .execute();
  }

  /** Commits a change together with its entry, or neither. `describe` returns nothing if nothing changed. */
  change<Result>(
    work: (transaction: Sql) => Promise<Result>,
    describe: (result: Result) => Deed | undefined,
  ): Promise<Result> {
    return atomically(this.#sql, async (transaction) => {
      const result = await work(transaction);
      const deed = describe(result);
      if (deed) await new Audit(transaction, this.#actor).record(deed);
      return result;
    });
  }

  /** Newest first, starting below the id `before`. */
  async list(
    query: Partial<Record<(typeof FILTERS)[number] | 'before', string>> & { limit: number },
  ): Promise<AuditEntry[]> {
    let page = this.#sql.selectFrom('audit').selectAll().orderBy('id', 'desc').limit(query.limit);
    if (query.before !== undefined) page = page.where('id', '<', query.before);
    for (const column of FILTERS) {
      const wanted = query[column];
      if (wanted !== undefined) page = page.where(column, '=', wanted);
    }
    return (await page.execute()).map(({ id, at, actor, action, subject, detail }) => ({
      id,
      at,
      actor: JSON.parse(actor) as Actor,
      action,
      subject,
      detail: JSON.parse(detail) as object,
    }));
  }
}
