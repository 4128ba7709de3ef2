import type { InstanceCard } from '../../../../contracts/console-api.ts';
import { Card } from '../kit/page.tsx';
import { Time } from '../kit/time.tsx';
import { CallsChart } from './chart.tsx';
import { Timeline } from './timeline.tsx';
import { counted } from './words.ts';

function Witness({
  witnessed,
  journalSize,
}: {
  witnessed: InstanceCard['witnessed'];
  journalSize: number | undefined;
}) {
  if (!witnessed) {
    return (
      <Card title="Journal" about="Not witnessed yet">
        <p class="muted">The gateway keeps a signed checkpoint soon after the agent has connected.</p>
      </Card>
    );
  }
  const size = Math.max(journalSize ?? 0, witnessed.size);
  return (
    <Card title="Journal" about="Witnessed entries cannot be changed unnoticed.">
      <p>
        <strong class="figure">{witnessed.size.toLocaleString()}</strong>{' '}
        {journalSize !== undefined && `of ${counted(size, 'entry', 'entries')} `}witnessed
      </p>
      {journalSize !== undefined && <progress aria-label="Entries witnessed" value={witnessed.size} max={size} />}
      <small>
        The gateway took its latest checkpoint <Time at={witnessed.at} />. It sees only sizes and hashes.
      </small>
    </Card>
  );
}

interface ActivityProps {
  card: InstanceCard;
  manages: boolean;
  journalSize: number | undefined;
}

export function Activity({ card: { name, witnessed }, manages, journalSize }: ActivityProps) {
  return (
    <>
      <div class="at-a-glance">
        <CallsChart instance={name} />
        {manages && <Witness witnessed={witnessed} journalSize={journalSize} />}
      </div>
      <Timeline instance={name} manages={manages} />
    </>
  );
}
