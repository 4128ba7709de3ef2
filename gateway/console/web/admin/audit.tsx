import { useState } from 'preact/hooks';
import { type Entered, Field, Form } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Empty, Loaded } from '../kit/states.tsx';
import { Pager, Table } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { SLOW_MS } from '../poll.ts';
import { useListing } from './listing.ts';

const FILTERS = [
  { name: 'actor', label: 'Done by', example: 'Email or id' },
  { name: 'subject', label: 'Done to', example: 'Email, instance or id' },
  { name: 'action', label: 'Action', example: 'director.disabled' },
];

function details(detail: object) {
  return Object.entries(detail)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => (
      <small key={name} class="detail">
        {name}: <bdi>{typeof value === 'string' ? value : JSON.stringify(value)}</bdi>
      </small>
    ));
}

export function Audit() {
  const [filters, setFilters] = useState({});
  const { pages, polled } = useListing('platform_audit', SLOW_MS, filters);

  async function filter({ text }: Entered): Promise<void> {
    setFilters(Object.fromEntries(FILTERS.map(({ name }) => [name, text(name).trim() || undefined])));
  }

  return (
    <Card title="Audit trail" about="Who changed what on the gateway, newest first.">
      <Form class="filters" action="Filter" run={filter}>
        {FILTERS.map(({ name, label, example }) => (
          <Field key={name} label={label}>
            <input name={name} type="search" autocapitalize="none" placeholder={example} />
          </Field>
        ))}
      </Form>
      <Loaded from={polled}>
        {({ entries, nextCursor }) => (
          <>
            <Table
              label="Audit trail"
              rows={entries}
              keyOf={({ id }) => id}
              empty={
                <Empty title="No entries match">A filter takes a whole email, name of an instance, id or action.</Empty>
              }
              columns={[
                { title: 'Action', cell: ({ action }) => <strong class="unbroken">{action}</strong> },
                { title: 'When', cell: ({ at }) => <Time at={at} exact /> },
                {
                  title: 'By',
                  cell: ({ actor }) => (
                    <>
                      <bdi class="actor">{actor.name}</bdi>
                      <small class="unbroken">
                        {actor.kind}, via {actor.via}
                      </small>
                    </>
                  ),
                },
                {
                  title: 'Subject',
                  cell: ({ subject, detail }) => (
                    <>
                      <code>
                        <bdi>{subject}</bdi>
                      </code>
                      <div>{details(detail)}</div>
                    </>
                  ),
                },
              ]}
            />
            <Pager pages={pages} next={nextCursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
