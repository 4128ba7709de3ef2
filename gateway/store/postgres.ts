import { Socket } from 'node:net';
import { PostgresDialect, sql } from 'kysely';
import type { Pool } from 'pg';
import { Failure } from '../../contracts/failure.ts';
import type { Engine } from './schema.ts';

/** The longest wait for a connection, whether new or from a full pool. */
const CONNECT_TIMEOUT_MS = 5000;
/** The server ends a statement, or a transaction whose client has gone quiet, after this long. */
const STATEMENT_TIMEOUT_MS = 5000;
/** An unused connection is closed after this long. */
const IDLE_TIMEOUT_MS = 8000;
/** Longer than all of the above, so a connection this silent has lost its server. Its query fails. */
const SILENCE_TIMEOUT_MS = 10_000;
/** Any number that other users of the database are unlikely to lock: "postern" in ASCII. */
const MIGRATION_LOCK = 0x70_6f_73_74_65_72_6en;

/** `option` is where the user gave the URL. */
export function postgresEngine(url: string, option = '--database'): Engine {
  return {
    dialect: new PostgresDialect({ pool: () => openPool(url) }),
    place: withoutCredentials(url, option),
    remedy: `Check that PostgreSQL is running there, and the user, password and database name in ${option}.`,
    async lockMigrations(transaction) {
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(transaction);
    },
  };
}

/** A password may also sit in the query, or in the path when it holds an unescaped slash. */
export function withoutCredentials(url: string, option: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed && /^postgres(ql)?:\/\//.test(url) && !parsed.hash && !parsed.pathname.includes('@')) {
    return `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
  }
  throw new Failure(
    `${option} is not a PostgreSQL URL. Write postgres://USER:PASSWORD@HOST:5432/NAME, ` +
      'with characters such as / ? # in the password percent-encoded.',
  );
}

async function openPool(url: string): Promise<Pool> {
  const pg = await import('pg');
  const types = new pg.TypeOverrides();
  // Times and counters all fit a double.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'postern',
    types,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: IDLE_TIMEOUT_MS,
    statement_timeout: STATEMENT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: STATEMENT_TIMEOUT_MS,
    stream: impatientSocket,
  });
  // A lost connection fails the query that is using it, and the pool replaces it. Unheard, these events would crash us.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return pool;
}

/** pg's own `query_timeout` would hand the dead connection back to the pool, to fail the next query too. */
function impatientSocket(): Socket {
  const socket = new Socket();
  return socket.setTimeout(SILENCE_TIMEOUT_MS, () => socket.destroy(new Error('PostgreSQL stopped answering')));
}
