import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { PROJECTIONS } from '../../instance-agent/instance.ts';
import type { Effect, Evidence } from './history.ts';
import type { Tenant } from './stage.ts';

/** Stops the tenant's agent, and reads what it leaves behind. */
export async function gatherEvidence({ instance, effectLog }: Tenant): Promise<Evidence> {
  await instance.agent.stop();
  const live = projectionDigests(instance.dir);
  const verified = await instance.cli('journal', 'verify');
  const rebuild = await instance.cli('journal', 'rebuild');
  const lines = readFileSync(effectLog, 'utf8').split('\n').slice(0, -1);
  return {
    instance: instance.name,
    journal: instance.journal(),
    effects: lines.map((line) => JSON.parse(line) as Effect),
    intact: verified.code === 0,
    live,
    rebuilt: rebuild.code === 0 ? projectionDigests(instance.dir) : {},
  };
}

function projectionDigests(dir: string): Record<string, string> {
  const db = new Database(join(dir, DATA_FILES.instance), { readonly: true });
  const digestOf = (table: string) => {
    const rows = db.prepare(`SELECT * FROM ${table}`).raw().all();
    return hash('sha256', String(rows.map((row) => JSON.stringify(row)).toSorted()));
  };
  try {
    return Object.fromEntries(PROJECTIONS.flatMap(({ tables }) => tables).map((table) => [table, digestOf(table)]));
  } finally {
    db.close();
  }
}
