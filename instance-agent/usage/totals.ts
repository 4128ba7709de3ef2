import type { Database } from 'better-sqlite3';

/** What totals can be split by: the columns that each split shows, and the one that tells its groups apart. */
const SPLITS = {
  day: { shows: 'substr(at, 1, 10) AS day', groups: 'day' },
  person: { shows: 'people.name AS person, personId', groups: 'person, personId' },
  provider: { shows: 'provider', groups: 'provider' },
  model: { shows: 'model', groups: 'model' },
  domain: { shows: 'domain', groups: 'domain' },
};
export type Split = keyof typeof SPLITS;

export interface Total extends Partial<Record<Split | 'personId', string | null>> {
  receipts: number;
  inputTokens: number;
  outputTokens: number;
  cost: number;
  currency: string;
}

export interface TotalsQuery {
  by: readonly Split[];
  since?: Date | undefined;
  until?: Date | undefined;
}

/** One total for each group and currency, in the order of `by`. Days are in UTC. */
export function usageTotals(db: Database, { by, since, until }: TotalsQuery): Total[] {
  const shown = [...by.map((split) => SPLITS[split].shows), 'count(*) AS receipts'].join(', ');
  const groups = [...by.map((split) => SPLITS[split].groups), 'currency'].join(', ');
  // Rounding keeps 0.1 + 0.2 from reading as 0.30000000000000004.
  const totals = db.prepare<object, Total>(`
    SELECT ${shown}, total(inputTokens) AS inputTokens, total(outputTokens) AS outputTokens,
      round(total(cost), 9) AS cost, currency
    FROM usage LEFT JOIN people ON people.id = personId
    WHERE (:since IS NULL OR at >= :since) AND (:until IS NULL OR at <= :until)
    GROUP BY ${groups} ORDER BY ${groups}`);
  return totals.all({ since: since?.toISOString() ?? null, until: until?.toISOString() ?? null });
}
