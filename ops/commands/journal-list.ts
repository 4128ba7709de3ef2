import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry } from '../../contracts/entry.ts';
import type { EntryFilter, JournalReader } from '../../journal/reader.ts';
import { print } from '../cli/output.ts';
import { type SelectionOptions, withSelection } from './journal-selection.ts';
import { subjectOf } from './journal-subject.ts';

/** A new entry is shown within this time. */
const FOLLOW_POLL_MS = 200;

export function listJournal(options: SelectionOptions & { follow?: true }): Promise<void> {
  return withSelection(options, async (reader, filter) => {
    let found = false;
    for await (const entry of options.follow ? follow(reader, filter) : reader.entries(filter)) {
      found = true;
      print(options, entry, options.json ? '' : describeEntry(entry));
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    }
    if (!found && !options.json) print(options, null, 'No entries match.');
  });
}

/** Never ends. It watches the file rather than the agent, so it carries on across the agent's restarts. */
async function* follow(reader: JournalReader, filter: EntryFilter): AsyncGenerator<Entry> {
  for (let seen = 0; ; await sleep(FOLLOW_POLL_MS)) {
    const last = reader.tree.lastSeq();
    if (last > seen) yield* reader.entries(filter, seen, last);
    seen = last;
  }
}

/** Columns have fixed widths, since lines are printed before the longest is known. */
function describeEntry(entry: Entry): string {
  const { seq, at, actor, via, type, data } = entry;
  // Every call starts as "running", which in a list of the past would read as if it still were.
  const status = type === 'call.started' && data.status === 'running' ? undefined : data.status;
  const reason = type.startsWith('call.') ? data.reason : undefined;
  const details = [data.tool, status, data.summary, reason, subjectOf(entry)]
    .filter((detail) => detail !== undefined && detail !== null && detail !== '')
    .map((detail) => (typeof detail === 'string' ? detail : JSON.stringify(detail)));
  const who = actor?.name ?? '-';
  const how = via.client ? `${via.kind} (${via.client})` : via.kind;
  return [String(seq).padStart(6), at, who.padEnd(14), how.padEnd(20), type.padEnd(14), ...details]
    .join('  ')
    .trimEnd();
}
