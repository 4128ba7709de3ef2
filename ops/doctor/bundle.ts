import { release } from 'node:os';
import writeFileAtomic from 'write-file-atomic';
import { PROTOCOL_VERSION } from '../../contracts/frames.ts';
import { VERSION } from '../../contracts/version.ts';
import type { Finding } from './findings.ts';

export type Placed = Finding & { part: 'agent' | 'gateway' };

/**
 * Writes what support needs. Nothing is masked, because nothing private is taken: besides versions, each value is a
 * number, a boolean or a word from Postern's own code.
 */
export async function writeBundle(file: string, findings: Placed[]): Promise<void> {
  const bundle = {
    at: new Date().toISOString(),
    versions: { postern: VERSION, protocol: PROTOCOL_VERSION, node: process.versions.node },
    system: { platform: process.platform, arch: process.arch, kernel: /^[\d.]*/.exec(release())?.[0] },
    findings: findings.map(({ part, check, status, code, figures }) => ({ part, check, status, code, figures })),
  };
  await writeFileAtomic(file, `${JSON.stringify(bundle, null, 2)}\n`, { mode: 0o600 });
}
