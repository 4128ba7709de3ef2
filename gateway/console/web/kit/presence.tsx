import type { InstanceCard } from '../../../../contracts/console-api.ts';
import { Badge } from './states.tsx';
import { Time } from './time.tsx';

export function Presence({ of: { state, lastSeenAt } }: { of: Pick<InstanceCard, 'state' | 'lastSeenAt'> }) {
  if (state === 'online') return <Badge tone="good">Online</Badge>;
  if (state === 'not joined') return <Badge>Not joined</Badge>;
  return (
    <Badge tone="notice">
      Offline
      {lastSeenAt && (
        <>
          , last seen <Time at={lastSeenAt} />
        </>
      )}
    </Badge>
  );
}
