import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, vi } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Fleet, Instance } from '../harness/fleet.ts';
import { tempFolder } from '../harness/scratch.ts';

export const PATIENTLY = { timeout: 20_000, interval: 50 };

export async function untilWitnessed({ store }: Fleet, instance: Instance): Promise<void> {
  const behind = async () => instance.journal().length - ((await store.ledgers.of(instance.id).latest())?.size ?? 0);
  await vi.waitFor(async () => expect(await behind()).toBe(0), PATIENTLY);
}

/** What someone who holds the disk has: the journal and the key. */
export function copyOf(dir: string): string {
  const copy = tempFolder();
  const live = new Sqlite(join(dir, DATA_FILES.instance), { readonly: true });
  live.prepare('VACUUM INTO ?').run(join(copy, DATA_FILES.instance));
  live.close();
  copyFileSync(join(dir, DATA_FILES.enrolment), join(copy, DATA_FILES.enrolment));
  return copy;
}
