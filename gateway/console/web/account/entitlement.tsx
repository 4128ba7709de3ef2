import type { Director } from '../action-results.ts';
import { Badge } from '../kit/states.tsx';
import type { Column } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';

function expiry({ entitlement: { expiresAt } }: Director) {
  const expired = expiresAt !== null && Date.parse(expiresAt) <= Date.now();
  return expired ? (
    <Badge tone="danger">
      Expired <Time at={expiresAt} />
    </Badge>
  ) : (
    <Time at={expiresAt} exact />
  );
}

/** As a Director sees their own, and as an admin sees everyone's. */
export const ENTITLEMENT_PARTS: Column<Director>[] = [
  { title: 'Expires', cell: expiry },
  { title: 'Instances', cell: ({ entitlement }) => entitlement.maxInstances ?? <span class="muted">Unlimited</span> },
  {
    title: 'Calls a second',
    cell: ({ entitlement }) => entitlement.callsPerSecond ?? <span class="muted">Default</span>,
  },
];
