import { metricsToken } from '../../gateway/metrics/token.ts';
import type { Fleet } from './fleet.ts';

/** The value of each series in Prometheus's text format, by its name and labels as they are printed. */
export function seriesIn(text: string): Record<string, number> {
  return Object.fromEntries(
    [...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, name = '', value]) => [name, Number(value)]),
  );
}

export async function scrape(fleet: Fleet, replica = 0): Promise<Record<string, number>> {
  const headers = { authorization: `Bearer ${await metricsToken(fleet.store)}` };
  const response = await fetch(`${fleet.replica(replica).url}/metrics`, { headers });
  return seriesIn(await response.text());
}
