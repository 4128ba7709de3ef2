import { useState } from 'preact/hooks';
import type { ConsoleParams, ConsoleResults } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Card } from '../kit/page.tsx';
import { Loaded } from '../kit/states.tsx';
import { Table } from '../kit/table.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';
import { Choice } from './choice.tsx';
import { counted } from './words.ts';

type Range = ConsoleParams<'chart'>['range'];
type Bucket = ConsoleResults['chart']['buckets'][number];

const RANGES = new Map<Range, string>([
  ['hour', 'Hour'],
  ['day', 'Day'],
  ['month', '30 days'],
]);

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
/** The agent divides days in UTC. */
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

/** In percent of the height. One call among thousands still shows. */
const SHORTEST_BAR = 1.5;

/** The nearest round number that is at least `count`, and whose half is whole. */
function axisTop(count: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(count - 1, 1)));
  return Math.max(2, Math.ceil(count / (2 * magnitude)) * 2 * magnitude);
}

const inWords = ({ calls, unsuccessful }: Omit<Bucket, 'startsAt'>) =>
  `${counted(calls, 'call')}, ${unsuccessful.toLocaleString()} unsuccessful`;

function Bars({ buckets, format }: { buckets: Bucket[]; format: Intl.DateTimeFormat }) {
  const top = axisTop(Math.max(...buckets.map(({ calls }) => calls)));
  const sum = (field: 'calls' | 'unsuccessful') => buckets.reduce((total, bucket) => total + bucket[field], 0);
  const totals = { calls: sum('calls'), unsuccessful: sum('unsuccessful') };
  const bar = (place: number, count: number, kind: string) => {
    const height = count && Math.max(SHORTEST_BAR, (count / top) * 100);
    return <rect class={kind} x={place + 0.14} width={0.72} y={100 - height} height={height} />;
  };
  const ticks = [buckets[0], buckets[buckets.length >> 1], buckets.at(-1)];

  return (
    <>
      <div class="chart">
        <div class="chart-counts" aria-hidden="true">
          {[top, top / 2, 0].map((count) => (
            <span>{count.toLocaleString()}</span>
          ))}
        </div>
        <svg role="img" aria-label={inWords(totals)} viewBox={`0 0 ${buckets.length} 100`} preserveAspectRatio="none">
          <path d={[0, 50, 100].map((y) => `M0 ${y}H${buckets.length}`).join('')} />
          {buckets.map((bucket, place) => (
            <g key={bucket.startsAt}>
              <title>{`${format.format(bucket.startsAt)}: ${inWords(bucket)}`}</title>
              {bar(place, bucket.calls, 'calls')}
              {bar(place, bucket.unsuccessful, 'unsuccessful')}
            </g>
          ))}
        </svg>
        <div class="chart-times" aria-hidden="true">
          {ticks.map((tick) => (
            <span>{format.format(tick?.startsAt)}</span>
          ))}
        </div>
      </div>
      <details class="legend">
        <summary>
          As a table <span class="calls">{counted(totals.calls, 'call')}</span>{' '}
          <span class="unsuccessful">{totals.unsuccessful.toLocaleString()} unsuccessful</span>
        </summary>
        <Table
          label="Calls over time"
          rows={buckets.filter(({ calls }) => calls > 0)}
          keyOf={({ startsAt }) => startsAt}
          empty={<p>No call was journalled in this period.</p>}
          columns={[
            { title: 'From', cell: ({ startsAt }) => format.format(startsAt) },
            { title: 'Calls', kind: 'number', cell: ({ calls }) => calls.toLocaleString() },
            { title: 'Unsuccessful', kind: 'number', cell: ({ unsuccessful }) => unsuccessful.toLocaleString() },
          ]}
        />
      </details>
    </>
  );
}

export function CallsChart({ instance }: { instance: string }) {
  const [range, setRange] = useState<Range>('day');
  const chart = usePoll(() => ask(instance, 'chart', { range }), SLOW_MS, [instance, range]);
  return (
    <Card title="Calls over time" aside={<Choice label="Period" options={RANGES} value={range} onChoose={setRange} />}>
      <Loaded from={chart}>
        {({ buckets }) => <Bars buckets={buckets} format={range === 'month' ? DAY : CLOCK} />}
      </Loaded>
    </Card>
  );
}
