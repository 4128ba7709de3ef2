/* How many operations began when. Whole hours are already added up, and the rest is a range of ids, which sort by time. */
import type { Database } from 'better-sqlite3';
import { firstIdAt, mintedAt } from '../../contracts/call-id.ts';

const HOUR_MS = 3_600_000;

const startOfHour = (time: number) => Math.floor(time / HOUR_MS) * HOUR_MS;

/** The row of `operations_by_hour` in which an operation counts. An id without a time counts in no period. */
export function hourOf(id: string): number {
  return startOfHour(mintedAt(id) || 0);
}

/** One count for each span, of everyone's operations or of one person's. Each span begins at a multiple of `spanMs`. */
export function callsOverTime(db: Database, starts: number[], spanMs: number, personId: string | undefined) {
  const whose = personId ? ' AND personId = :personId' : '';
  const within = `id >= :from AND id < :to${whose}`;
  const all = db
    .prepare<object, number>(
      spanMs % HOUR_MS === 0
        ? `SELECT sum(calls) FROM operations_by_hour WHERE startsAt >= :startsAt AND startsAt < :endsAt${whose}`
        : `SELECT count(*) FROM operations WHERE ${within}`,
    )
    .pluck();
  const unsuccessful = db
    .prepare<object, number>(
      `SELECT count(*) FROM operations INDEXED BY operations_unusual
       WHERE status <> 'succeeded' AND status IN ('failed', 'cancelled', 'interrupted', 'not_started') AND ${within}`,
    )
    .pluck();
  return starts.map((startsAt) => {
    const endsAt = startsAt + spanMs;
    const span = { startsAt, endsAt, from: firstIdAt(startsAt), to: firstIdAt(endsAt), personId };
    return { startsAt, calls: all.get(span) ?? 0, unsuccessful: unsuccessful.get(span) ?? 0 };
  });
}

/** The busiest first, including people who have since left. */
export function callsByPerson(db: Database, since: number, personId: string | undefined) {
  const nextHour = startOfHour(since) + HOUR_MS;
  return db
    .prepare<object, { personId: string; name: string; calls: number }>(
      `SELECT id AS personId, name, coalesce(later, 0) +
         (SELECT count(*) FROM operations WHERE personId = people.id AND operations.id >= :from AND operations.id < :to)
         AS calls
       FROM people LEFT JOIN (
         SELECT personId AS id, sum(calls) AS later FROM operations_by_hour WHERE startsAt >= :nextHour GROUP BY personId
       ) USING (id)
       WHERE :personId IS NULL OR id = :personId ORDER BY calls DESC, addedSeq`,
    )
    .all({ from: firstIdAt(since), to: firstIdAt(nextHour), nextHour, personId: personId ?? null });
}
