import type { Sql } from './schema.ts';

/** A dead token or link is kept this long, so that whoever presents it is told why it no longer works. */
const KEEP_DEAD_MS = 30 * 86_400_000;

export async function sweep(sql: Sql): Promise<void> {
  const now = Date.now();
  const longAgo = now - KEEP_DEAD_MS;
  await sql.deleteFrom('attempts').where('until', '<', now).execute();
  await sql.deleteFrom('accountInvitations').where('expiresAt', '<', longAgo).execute();
  // A redemption waits for its agent however long that is away.
  await sql
    .deleteFrom('memberInvitations')
    .where('expiresAt', '<', longAgo)
    .where((row) => row('redeemedBy', 'is', null).or('collectedAt', 'is not', null))
    .execute();
  await sql
    .deleteFrom('tokens')
    .where((row) => row('expiresAt', '<', longAgo).or('revokedAt', '<', longAgo))
    .execute();
}
