import { stringify } from 'csv-stringify/sync';
import type { Entry } from '../../contracts/entry.ts';
import type { JournalReader } from '../../journal/reader.ts';
import { printable } from '../cli/output.ts';
import { subjectOf } from './journal-subject.ts';

/** Text is always quoted, so that a spreadsheet which splits at semicolons finds no new cell inside it. */
const DIALECT = { escape_formulas: true, quoted_string: true, record_delimiter: 'windows' } as const;

/** Entries as the rows of a "who changed what" table. The byte order mark tells spreadsheets that it is UTF-8. */
export function csvFormat({ db }: JournalReader): { head: string; lines: (entries: Entry[]) => string } {
  const statusOf = db.prepare<[string | undefined], string>('SELECT status FROM operations WHERE id = ?').pluck();
  const columns: Record<string, (entry: Entry) => unknown> = {
    seq: ({ seq }) => seq,
    at: ({ at }) => at,
    person: ({ actor }) => actor?.name,
    role: ({ actor }) => actor?.role,
    type: ({ type }) => type,
    tool: ({ data }) => data.tool,
    what: (entry) => entry.data.summary ?? subjectOf(entry),
    // The start of a call says what it touched, so that row also shows how the call ended.
    status: ({ type, operationId, data }) => (type === 'call.started' ? statusOf.get(operationId) : data.status),
    reason: ({ data }) => data.reason,
    via: ({ via }) => via.kind,
    client: ({ via }) => via.client,
    personId: ({ actor }) => actor?.id,
    operationId: ({ operationId }) => operationId,
  };
  const readers = Object.values(columns);
  const rowOf = (entry: Entry) => readers.map((read) => cellOf(read(entry)));
  return {
    head: `\uFEFF${Object.keys(columns).join(',')}\r\n`,
    lines: (entries) => stringify(entries.map(rowOf), DIALECT),
  };
}

/** Leading space goes first: a spreadsheet may trim it, and find a formula that the escaping did not see. */
function cellOf(value: unknown): unknown {
  return typeof value === 'string' ? printable(value).trimStart() : value;
}
