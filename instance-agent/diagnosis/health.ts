import { stat, statfs } from 'node:fs/promises';
import { HealthReport, type Verification } from '../../contracts/admin-lane.ts';
import { INSTANCE_FORMAT_VERSION } from '../../contracts/data-files.ts';
import { PROTOCOL_VERSION } from '../../contracts/frames.ts';
import { VERSION } from '../../contracts/version.ts';
import type { LiveConfig } from '../config/live.ts';
import type { Instance } from '../instance.ts';
import type { Runtime } from '../operations/runtime.ts';
import type { SourceSet } from '../sources/source-set.ts';

/** Only the newest operations are counted, so a report costs the same however long the history is. */
const COUNTED_OPERATIONS = 10_000;

export interface Patient {
  instance: Instance;
  config: LiveConfig;
  sources: SourceSet;
  runtime: Runtime;
}

export async function examine(patient: Patient, verification: Verification): Promise<HealthReport> {
  const { instance, config, sources, runtime } = patient;
  const { db, reader } = instance.journal;
  const [disk, file] = await Promise.all([statfs(instance.dir), stat(db.name)]);
  const recent = db.prepare<[], HealthReport['operations']['recent'][number]>(`
    SELECT status, code, count(*) AS count
    FROM (SELECT status, code FROM operations ORDER BY id DESC LIMIT ${COUNTED_OPERATIONS})
    GROUP BY status, code ORDER BY count DESC LIMIT 100`);
  return HealthReport.parse({
    versions: {
      agent: VERSION,
      node: process.versions.node,
      protocol: PROTOCOL_VERSION,
      format: INSTANCE_FORMAT_VERSION,
    },
    uptimeSeconds: Math.round(process.uptime()),
    configProblems: config.problems.length,
    sources: sources.all.map((source) => ({ name: source.name, state: source.health?.().state ?? 'ready' })),
    operations: { open: runtime.live.size, recent: recent.all() },
    disk: { freeBytes: disk.bavail * disk.bsize, totalBytes: disk.blocks * disk.bsize, journalBytes: file.size },
    journal: { entries: reader.tree.lastSeq(), verification },
  } satisfies HealthReport);
}
