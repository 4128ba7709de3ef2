import type { ComponentChildren } from 'preact';
import type { HealthReport } from '../../../../contracts/admin-lane.ts';
import type { Diagnosis } from '../../../fleet/diagnose.ts';
import { Facts } from '../kit/page.tsx';
import { Badge, Notice } from '../kit/states.tsx';
import { Time } from '../kit/time.tsx';

function size(bytes: number): string {
  const [unit, scale] = bytes < 1e9 ? ['megabyte', 1e6] : ['gigabyte', 1e9];
  return (bytes / scale).toLocaleString('en', { style: 'unit', unit, maximumSignificantDigits: 3 });
}

const TONES = {
  ready: 'good',
  intact: 'good',
  starting: 'neutral',
  pending: 'neutral',
  failing: 'danger',
  damaged: 'danger',
  unreadable: 'danger',
} as const;

/** Each line is a thing, and how it stands. */
function Lines({ title, of }: { title: string; of: [ComponentChildren, ComponentChildren][] }) {
  return (
    <div>
      <h3>{title}</h3>
      {of.length === 0 ? (
        <p class="muted">None</p>
      ) : (
        <ul class="lines">
          {of.map(([thing, standing]) => (
            <li>
              <bdi>{thing}</bdi>
              <span class="muted">{standing}</span>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

function Health({
  of: { versions, uptimeSeconds, configProblems, sources, operations, disk, journal },
}: {
  of: HealthReport;
}) {
  const { state, damagedSeq } = journal.verification;
  return (
    <>
      <Facts
        of={{
          Agent: versions.agent,
          'Node.js': versions.node,
          Started: <Time at={Date.now() - uptimeSeconds * 1000} />,
          Journal: (
            <Badge tone={TONES[state]}>
              {state}
              {damagedSeq !== null && ` from entry ${damagedSeq}`}
            </Badge>
          ),
          Entries: (
            <>
              {journal.entries.toLocaleString()}
              <small>in {size(disk.journalBytes)}</small>
            </>
          ),
          'Disk free': (
            <>
              {size(disk.freeBytes)}
              <small>of {size(disk.totalBytes)}</small>
            </>
          ),
          'Config problems': configProblems > 0 ? <Badge tone="danger">{configProblems}</Badge> : 'None',
          'Open operations': operations.open,
          'Protocol, format': `${versions.protocol}, ${versions.format}`,
        }}
      />
      <Lines
        title="Sources"
        of={sources.map((source) => [source.name, <Badge tone={TONES[source.state]}>{source.state}</Badge>])}
      />
      <Lines
        title="Recent operations"
        of={operations.recent.map(({ status, code, count }) => [code ? `${status}: ${code}` : status, count])}
      />
    </>
  );
}

export function Report({ of: { health, channel } }: { of: Diagnosis }) {
  return (
    <>
      {health ? (
        <Health of={health} />
      ) : (
        <Notice>The agent did not answer, so this is only what the gateway has seen.</Notice>
      )}
      <Lines
        title="Connections"
        of={channel.events.map(({ event, cause, at }) => [
          cause ? `${event}: ${cause}` : event,
          <Time at={at} exact />,
        ])}
      />
      <Lines
        title="Refused calls"
        of={channel.refusals.map(({ code, count, lastAt }) => [
          code,
          <>
            {count}, last <Time at={lastAt} />
          </>,
        ])}
      />
    </>
  );
}
