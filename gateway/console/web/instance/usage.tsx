import { useState } from 'preact/hooks';
import type { UsageOfPerson } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Card } from '../kit/page.tsx';
import { Empty, Loaded } from '../kit/states.tsx';
import { type Column, Table } from '../kit/table.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';
import { Choice } from './choice.tsx';

type Spending = UsageOfPerson['providers'][number] & { personId: string; name: string };

const PERIODS = new Map([
  [1, 'Day'],
  [7, 'Week'],
  [30, '30 days'],
  [365, 'Year'],
]);

/** A single call to a model may cost a fraction of a cent. */
const COST = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 4 });

const PERSON: Column<{ name: string }> = { title: 'Person', cell: ({ name }) => <bdi class="name">{name}</bdi> };

const SPENDING: Column<Spending>[] = [
  PERSON,
  { title: 'Provider', cell: ({ provider }) => <bdi>{provider}</bdi> },
  { title: 'Receipts', kind: 'number', cell: ({ receipts }) => receipts.toLocaleString() },
  { title: 'Tokens in', kind: 'number', cell: ({ inputTokens }) => inputTokens.toLocaleString() },
  { title: 'Tokens out', kind: 'number', cell: ({ outputTokens }) => outputTokens.toLocaleString() },
  { title: 'Cost', kind: 'number', cell: ({ cost, currency }) => `${COST.format(cost)} ${currency}` },
];

function Calls({ people }: { people: UsageOfPerson[] }) {
  const total = people.reduce((sum, { calls }) => sum + calls, 0);
  return (
    <Table<UsageOfPerson>
      label="Calls by person"
      rows={people}
      keyOf={({ personId }) => personId}
      empty={<Empty title="No calls in this period" />}
      columns={[
        PERSON,
        {
          title: 'Share',
          cell: ({ name, calls }) => <progress aria-label={`Share of ${name}`} value={calls} max={total} />,
        },
        { title: 'Calls', kind: 'number', cell: ({ calls }) => calls.toLocaleString() },
      ]}
    />
  );
}

export function Usage({ instance }: { instance: string }) {
  const [days, setDays] = useState(30);
  const usage = usePoll(() => ask(instance, 'usage', { days }), SLOW_MS, [instance, days]);
  const spending = usage.data?.people.flatMap(({ personId, name, providers }) =>
    providers.map((spent) => ({ ...spent, personId, name })),
  );
  return (
    <>
      <Card
        title="Calls by person"
        about="Every write, and the reads that were long or audited."
        aside={<Choice label="Period" options={PERIODS} value={days} onChoose={setDays} />}
      >
        <Loaded from={usage}>{({ people }) => <Calls people={people} />}</Loaded>
      </Card>
      {spending && (
        <Card title="Spending">
          <Table
            label="Spending"
            rows={spending}
            keyOf={({ personId, provider, currency }) => JSON.stringify([personId, provider, currency])}
            columns={SPENDING}
            empty={
              <Empty title="No spending in this period">Tokens and costs appear when a module reports them.</Empty>
            }
          />
        </Card>
      )}
    </>
  );
}
