import { openInstance } from '../../instance-agent/instance.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';
import { withProgress } from './journal-progress.ts';

/** With the agent stopped the replay runs here, for as long as it takes. A running agent does it itself, if it is short. */
export async function rebuildJournal(options: CommonOptions): Promise<void> {
  const dir = instanceFolder(options);
  const instance = openInstance(dir);
  try {
    const { entries } = instance
      ? { entries: await withProgress('Rebuilding', (onProgress) => instance.journal.rebuild(onProgress)) }
      : await commandInstance(dir, 'journal.rebuild', {});
    print(options, { ok: true, entries }, `Rebuilt. Entries verified and replayed: ${entries}.`);
  } finally {
    instance?.close();
  }
}
