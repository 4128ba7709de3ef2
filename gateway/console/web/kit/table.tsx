import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Numbers and controls go to the right, and the title of controls is only read out. */
  kind?: 'number' | 'controls';
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  columns: Column<Row>[];
  /** Shown in place of a table without rows. */
  empty?: ComponentChildren;
}

/** On a phone each row becomes a block, headed by its first cell. */
export function Table<Row>({ label, rows, keyOf, columns, empty }: TableProps<Row>) {
  if (rows.length === 0) return <>{empty}</>;
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th scope="col" class={kind}>
              <span class={kind === 'controls' ? 'unseen' : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(({ title, kind, cell }) => (
              <td class={kind} data-title={title}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export interface Pages {
  /** Undefined on the first page. */
  cursor: string | undefined;
  trail: string[];
  setTrail: (trail: string[]) => void;
}

/** The place in a list that is paged by cursor. It returns to the first page when `filters` change. */
export function usePages(filters: unknown[] = []): Pages {
  const key = JSON.stringify(filters);
  const [place, setPlace] = useState<{ key: string; trail: string[] }>({ key, trail: [] });
  if (place.key !== key) setPlace({ key, trail: [] });
  const trail = place.key === key ? place.trail : [];
  return { cursor: trail.at(-1), trail, setTrail: (next) => setPlace({ key, trail: next }) };
}

export function Pager({ pages: { trail, setTrail }, next }: { pages: Pages; next: string | undefined }) {
  if (trail.length === 0 && next === undefined) return null;
  return (
    <div class="pager">
      <span class="muted">Page {trail.length + 1}</span>
      <button type="button" disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Previous
      </button>
      <button type="button" disabled={next === undefined} onClick={() => next && setTrail([...trail, next])}>
        Next
      </button>
    </div>
  );
}
