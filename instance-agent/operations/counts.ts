/* How many operations began when. Ids sort by time, so each count is over one range of an index. */
import type { Database } from 'better-sqlite3';
import { firstIdAt } from '../../contracts/call-id.ts';

/** One count for each span of `spanMs`, of everyone's operations or of one person's. */
export function callsOverTime(db: Database, starts: number[], spanMs: number, personId: string | undefined) {
  const within = `id >= :from AND id < :to${personId ? ' AND personId = :personId' : ''}`;
  const all = db.prepare<object, number>(`SELECT count(*) FROM operations WHERE ${within}`).pluck();
  const unsuccessful = db
    .prepare<object, number>(
      `SELECT count(*) FROM operations INDEXED BY operations_unusual
       WHERE status <> 'succeeded' AND status IN ('failed', 'cancelled', 'interrupted', 'not_started') AND ${within}`,
    )
    .pluck();
  return starts.map((startsAt) => {
    const span = { from: firstIdAt(startsAt), to: firstIdAt(startsAt + spanMs), personId };
    return { startsAt, calls: all.get(span) ?? 0, unsuccessful: unsuccessful.get(span) ?? 0 };
  });
}

/** The busiest first, including people who have since left. */
export function callsByPerson(db: Database, since: number, personId: string | undefined) {
  return db
    .prepare<object, { personId: string; name: string; calls: number }>(
      `SELECT id AS personId, name,
         (SELECT count(*) FROM operations WHERE personId = people.id AND operations.id >= :from) AS calls
       FROM people WHERE :personId IS NULL OR id = :personId ORDER BY calls DESC, addedSeq`,
    )
    .all({ from: firstIdAt(since), personId: personId ?? null });
}
