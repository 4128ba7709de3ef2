import type { Instance } from '../instance.ts';

/** Settles what an earlier run left unfinished. An outside effect cut short stays unknown, and is never repeated. */
export async function settleUnfinished({ journal, operations }: Instance): Promise<void> {
  const reason = 'The agent stopped while the call was running.';
  await journal.commit((tx) => {
    for (const row of operations.unfinished()) {
      operations.finish(tx, operations.authorOf(row), row.tool, { status: 'interrupted', reason });
    }
  });
}
