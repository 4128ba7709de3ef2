import { useState } from 'preact/hooks';
import type { ListedOperation } from '../../../../contracts/console.ts';
import { isOpen, type Status, STATUSES } from '../../../../contracts/statuses.ts';
import { ask } from '../api.ts';
import { Confirm } from '../kit/dialog.tsx';
import { Card } from '../kit/page.tsx';
import { Empty, Loaded } from '../kit/states.tsx';
import { type Column, Pager, Table, usePages } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { FAST_MS, usePoll } from '../poll.ts';
import { Link, viewPath } from '../router.tsx';
import { Outcome } from './outcome.tsx';
import { Summary } from './verbatim.tsx';
import { capitalized } from './words.ts';

const ENDINGS = STATUSES.filter((status) => !isOpen(status) && status !== 'unknown');

const idOf = ({ operationId }: ListedOperation) => operationId;

/** Without a total, the bar only shows that the work goes on. */
function Standing({ operation: { status, code, reason, progress, tool } }: { operation: ListedOperation }) {
  if (status !== 'running') {
    return (
      <>
        <Outcome status={status} code={code} />
        {reason && <small dir="auto">{reason}</small>}
      </>
    );
  }
  const share = progress?.total ? Math.min(progress.progress / progress.total, 1) : undefined;
  return (
    <div class="standing">
      <progress aria-label={`Progress of ${tool}`} {...(share !== undefined && { value: share })} />
      <small>
        {share === undefined ? 'Running' : `${Math.floor(share * 100)}%`}
        {(reason ?? progress?.message) && ' · '}
        <bdi>{reason ?? progress?.message}</bdi>
      </small>
    </div>
  );
}

const COLUMNS: Column<ListedOperation>[] = [
  {
    title: 'Tool',
    cell: ({ tool, summary }) => (
      <>
        <bdi class="tool">{tool ?? 'A call that never arrived'}</bdi>
        <Summary text={summary} />
      </>
    ),
  },
  { title: 'Who', cell: ({ actor }) => <bdi>{actor?.name}</bdi> },
  { title: 'Status', cell: (operation) => <Standing operation={operation} /> },
  { title: 'Started', cell: ({ startedAt }) => <Time at={startedAt} /> },
];

interface OperationsProps {
  instance: string;
  manages: boolean;
}

function UnderWay({ instance, manages }: OperationsProps) {
  const operations = usePoll(() => ask(instance, 'operations', {}), FAST_MS, [instance]);
  const controls = ({ operationId: id, tool, status }: ListedOperation) => (
    <>
      {manages && status === 'awaiting_approval' && (
        <Link class="button" to={viewPath('instances', instance, 'approvals', id)}>
          Review
        </Link>
      )}
      <Confirm
        kind="danger"
        button="Cancel"
        label={`Cancel ${tool}`}
        title="Cancel this operation?"
        action="Cancel it"
        run={() => ask(instance, 'cancel', { id }).then(operations.refresh)}
      >
        <p>
          <bdi class="tool">{tool}</bdi> is asked to stop. What it has already changed stays changed.
        </p>
      </Confirm>
    </>
  );
  return (
    <Card title="Under way">
      <Loaded from={operations}>
        {({ open }) => (
          <Table
            label="Under way"
            rows={open}
            keyOf={idOf}
            columns={[...COLUMNS, { title: 'Controls', kind: 'controls', cell: controls }]}
            empty={<Empty title="Nothing is running">A write or a long call shows its progress here.</Empty>}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Ended({ instance }: { instance: string }) {
  const [status, setStatus] = useState<Status>();
  const pages = usePages([status]);
  const query = { status, cursor: pages.cursor };
  const operations = usePoll(() => ask(instance, 'operations', query), FAST_MS, [instance, query]);
  const filter = (
    <select
      aria-label="Outcome"
      onChange={({ currentTarget }) => setStatus(ENDINGS.find((ending) => ending === currentTarget.value))}
    >
      <option value="">Any outcome</option>
      {ENDINGS.map((ending) => (
        <option value={ending}>{capitalized(ending)}</option>
      ))}
    </select>
  );
  return (
    <Card title="Ended" aside={filter}>
      <Loaded from={operations}>
        {({ page }) => (
          <Table
            label="Ended"
            rows={page.filter((operation) => !isOpen(operation.status))}
            keyOf={idOf}
            columns={COLUMNS}
            empty={<Empty title={status ? 'None ended this way' : 'None has ended yet'} />}
          />
        )}
      </Loaded>
      <Pager pages={pages} next={operations.data?.nextCursor} />
    </Card>
  );
}

export function Operations({ instance, manages }: OperationsProps) {
  return (
    <>
      <UnderWay instance={instance} manages={manages} />
      <Ended instance={instance} />
    </>
  );
}
