import type { AwaitingApproval } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Card } from '../kit/page.tsx';
import { Empty, Loaded } from '../kit/states.tsx';
import { type Column, Table } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { FAST_MS, usePoll } from '../poll.ts';
import { Link, viewPath } from '../router.tsx';
import { Summary } from './verbatim.tsx';

/** Nothing can be approved from this list, since it shows arguments only in short. */
export function Approvals({ instance }: { instance: string }) {
  const waiting = usePoll(() => ask(instance, 'approvals', {}), FAST_MS, [instance]);
  const columns: Column<AwaitingApproval>[] = [
    {
      title: 'Tool',
      cell: ({ tool, summary }) => (
        <>
          <bdi class="tool">{tool}</bdi>
          <Summary text={summary} />
        </>
      ),
    },
    { title: 'Who', cell: ({ actor }) => <bdi>{actor?.name}</bdi> },
    { title: 'Asked', cell: ({ startedAt }) => <Time at={startedAt} /> },
    { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
    {
      title: 'Controls',
      kind: 'controls',
      cell: ({ operationId, tool }) => (
        <Link class="button primary" to={viewPath('instances', instance, 'approvals', operationId)}>
          Review<span class="unseen"> {tool}</span>
        </Link>
      ),
    },
  ];
  const empty = (
    <Empty title="Nothing waits for approval">
      Calls wait here when their tool has <code>"policy": "ask"</code> in postern.json.
    </Empty>
  );
  return (
    <Card title="Waiting for approval" about="These calls run only once a manager agrees. The oldest is first.">
      <Loaded from={waiting}>
        {({ approvals }) => (
          <Table
            label="Approvals"
            rows={approvals}
            keyOf={(each) => each.operationId}
            columns={columns}
            empty={empty}
          />
        )}
      </Loaded>
    </Card>
  );
}
