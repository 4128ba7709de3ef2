import type { TargetedEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { ConsoleParams } from '../../../../contracts/console.ts';
import type { Entry, Via } from '../../../../contracts/entry.ts';
import { ask } from '../api.ts';
import { Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Badge, Empty, Loaded } from '../kit/states.tsx';
import { type Column, Pager, Table, usePages } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { FAST_MS, usePoll } from '../poll.ts';
import { Outcome } from './outcome.tsx';
import { Summary } from './verbatim.tsx';
import { deedOf, fieldOf, WAYS } from './words.ts';

type Filter = ConsoleParams<'activity'>;

const PAGE = 25;
const ALL_CALLS: Filter = { byCall: true };

/** But for the first and the last, these are families of entry types. */
const KINDS = {
  calls: 'Calls',
  approval: 'Approvals',
  person: 'People',
  record: 'Documents',
  credential: 'Credentials',
  everything: 'Every entry',
};

function filterFrom(form: HTMLFormElement): Filter {
  const data = new FormData(form);
  const text = (name: string) => {
    const value = data.get(name);
    return (typeof value === 'string' && value.trim()) || undefined;
  };
  /** A day is the person's own, not UTC's. */
  const moment = (name: string, time: string) => text(name) && new Date(`${text(name)}T${time}`).toISOString();
  const kind = text('kind');
  return {
    byCall: kind === 'calls',
    type: kind === 'calls' || kind === 'everything' ? undefined : kind,
    actor: text('actor'),
    tool: text('tool'),
    since: moment('since', '00:00'),
    until: moment('until', '23:59:59.999'),
  };
}

/** Asks for an exact name, and suggests those that are on the page. */
function NameField({ label, name, seen }: { label: string; name: string; seen: (string | undefined)[] }) {
  return (
    <Field label={label}>
      <input name={name} list={`seen-${name}`} placeholder="Any" autoComplete="off" autoCapitalize="off" />
      <datalist id={`seen-${name}`}>
        {[...new Set(seen)].filter(Boolean).map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </Field>
  );
}

function Deed({ entry, byCall }: { entry: Entry; byCall: boolean }) {
  const tool = fieldOf(entry, 'tool');
  const name = entry.via.kind === 'admin' ? '' : fieldOf(entry, 'name');
  return (
    <>
      {!(byCall && tool) && `${deedOf(entry)} `}
      <bdi class={tool ? 'tool' : undefined}>{tool || name}</bdi>
      <Summary text={fieldOf(entry, 'summary')} />
    </>
  );
}

const whoOf = (entry: Entry) => entry.actor?.name ?? (entry.via.kind === 'admin' ? fieldOf(entry, 'name') : 'Postern');

/** A client chooses its own name, so every way but the remote one has a badge, which no name can imitate. */
function Way({ via: { kind, client } }: { via: Via }) {
  if (kind === 'remote') return <bdi>{client ?? WAYS.remote}</bdi>;
  return (
    <span>
      <Badge>{WAYS[kind]}</Badge> {client !== WAYS[kind] && <bdi>{client}</bdi>}
    </span>
  );
}

const columnsOf = (byCall: boolean): Column<Entry>[] => [
  { title: byCall ? 'Tool' : 'What', cell: (entry) => <Deed entry={entry} byCall={byCall} /> },
  { title: 'Who', cell: (entry) => <bdi>{whoOf(entry)}</bdi> },
  { title: 'Through', cell: ({ via }) => <Way via={via} /> },
  { title: 'Outcome', cell: (entry) => <Outcome status={fieldOf(entry, 'status')} code={fieldOf(entry, 'code')} /> },
  { title: 'When', cell: ({ at }) => <Time at={at} /> },
];

export function Timeline({ instance, manages }: { instance: string; manages: boolean }) {
  const [filter, setFilter] = useState(ALL_CALLS);
  const pages = usePages();
  const query = { ...filter, cursor: pages.cursor, limit: PAGE };
  const activity = usePoll(() => ask(instance, 'activity', query), FAST_MS, [instance, query]);
  const shown = activity.data?.entries ?? [];

  function show(next: Filter): void {
    pages.setTrail([]);
    setFilter(next);
  }

  function apply(event: TargetedEvent<HTMLFormElement>): void {
    event.preventDefault();
    show(filterFrom(event.currentTarget));
  }

  const unfiltered = JSON.stringify(filter) === JSON.stringify(ALL_CALLS);
  const empty = unfiltered ? (
    <Empty title="No calls yet">
      Writes and long calls appear here as they happen. Quick reads are not journalled.
    </Empty>
  ) : (
    <Empty title="Nothing matches">The names of people and tools have to be given in full.</Empty>
  );

  return (
    <Card title="Timeline" about={manages ? 'What everyone did, as it happens.' : 'What you did, as it happens.'}>
      <form
        class="filters timeline-filters"
        aria-label="Filters"
        onChange={apply}
        onSubmit={apply}
        onReset={() => show(ALL_CALLS)}
      >
        <Field label="Show">
          <select name="kind">
            {Object.entries(KINDS).map(([kind, title]) => (
              <option value={kind}>{title}</option>
            ))}
          </select>
        </Field>
        {manages && <NameField label="Person" name="actor" seen={shown.map(({ actor }) => actor?.name)} />}
        <NameField label="Tool" name="tool" seen={shown.map((entry) => fieldOf(entry, 'tool'))} />
        <Field label="From">
          <input type="date" name="since" max="9999-12-31" />
        </Field>
        <Field label="To">
          <input type="date" name="until" max="9999-12-31" />
        </Field>
        <button type="reset">Clear</button>
      </form>
      <Loaded from={activity}>
        {({ entries }) => (
          <Table
            label="Timeline"
            rows={entries}
            keyOf={({ seq }) => seq}
            columns={columnsOf(filter.byCall === true)}
            empty={empty}
          />
        )}
      </Loaded>
      <Pager pages={pages} next={activity.data?.nextCursor} />
    </Card>
  );
}
