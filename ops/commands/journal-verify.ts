import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { verifyJournal } from '../../journal/verify.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';
import { withProgress } from './journal-progress.ts';

export async function reportVerdict(options: CommonOptions): Promise<void> {
  const file = join(instanceFolder(options), DATA_FILES.instance);
  const verdict = await withProgress('Verifying', (onProgress) => verifyJournal(file, onProgress));
  if (verdict.ok) {
    const { size: entries } = verdict;
    const root = verdict.root.toString('hex');
    const count = entries === 1 ? '1 entry' : `${entries} entries`;
    print(options, { ok: true, entries, root }, `The journal is intact: ${count}, root ${root}.`);
    return;
  }
  const remedy = `Keep a copy of ${file} as evidence, then restore it from a backup.`;
  print(options, verdict, `The journal is damaged. ${verdict.problem}`, remedy);
  process.exitCode = 1;
}
