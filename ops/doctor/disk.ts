import { accessSync, constants, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '../../contracts/failure.ts';
import { type Finding, ok, problem } from './findings.ts';

const MIB = 2 ** 20;

/** Room for a few of the largest results, each of which is written twice: to SQLite's log, then to its file. */
const MIN_FREE_BYTES = 256 * MIB;

/** `secretFiles` are those in `dir` that only their owner may read. They need not exist. */
export function checkDisk(dir: string, secretFiles: string[], minFreeBytes = MIN_FREE_BYTES): Finding[] {
  try {
    accessSync(dir, constants.W_OK);
    const { bavail, bsize } = statfsSync(dir);
    const freeBytes = bavail * bsize;
    const room = `${dir} has ${Math.floor(freeBytes / MIB)} MiB free.`;
    const exposed = secretFiles.filter(
      (name) => (statSync(join(dir, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o077,
    );
    return [
      freeBytes < minFreeBytes ? problem('disk', 'disk_full', room, { freeBytes }) : ok('disk', room, { freeBytes }),
      ...(exposed.length > 0 ? [problem('disk', 'secrets_exposed', `Others may open ${exposed.join(', ')}.`)] : []),
    ];
  } catch (error) {
    return [problem('disk', 'disk_unusable', `${describeError(error)}.`)];
  }
}
