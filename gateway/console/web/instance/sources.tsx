import { useState } from 'preact/hooks';
import type { SourceView } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Copyable } from '../kit/buttons.tsx';
import { Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Badge, Empty, Loaded, Notice, type Tone } from '../kit/states.tsx';
import { type Column, Pager, Table, usePages } from '../kit/table.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';
import { capitalized, counted } from './words.ts';

type Tool = SourceView['tools'][number];

/** A source may have thousands, and only so many are drawn at a time. */
const TOOLS_A_PAGE = 10;

const TONES: Record<SourceView['state'], Tone> = {
  starting: 'notice',
  ready: 'good',
  failing: 'danger',
  disabled: 'neutral',
  left_out: 'danger',
};

const isTroubled = ({ state }: SourceView) => TONES[state] === 'danger';
const troubledFirst = (one: SourceView, other: SourceView) => Number(isTroubled(other)) - Number(isTroubled(one));

const POLICIES = {
  allow: 'Allowed',
  ask: <Badge tone="notice">Needs approval</Badge>,
  deny: <Badge tone="danger">Denied</Badge>,
};

const COLUMNS: Column<Tool>[] = [
  {
    title: 'Tool',
    cell: ({ name, description, reason }) => (
      <>
        <bdi class="tool">{name}</bdi>
        <small dir="auto">{description}</small>
        {reason && <small class="failure">{reason}</small>}
      </>
    ),
  },
  { title: 'Access', cell: ({ access }) => capitalized(access) },
  { title: 'Least role', cell: ({ role }) => capitalized(role) },
  { title: 'Policy', cell: ({ policy }) => POLICIES[policy] },
];

function Source({
  source: { name, state, detail, credentials, tools },
  sought,
}: {
  source: SourceView;
  sought: string;
}) {
  const pages = usePages([sought]);
  const found = tools.filter((tool) => `${tool.name} ${tool.description}`.toLowerCase().includes(sought));
  const start = Number(pages.cursor ?? 0);
  const end = start + TOOLS_A_PAGE;
  const about = `${sought ? `${found.length.toLocaleString()} of ` : ''}${counted(tools.length, 'tool')}`;
  return (
    <Card title={name} about={about} aside={<Badge tone={TONES[state]}>{capitalized(state)}</Badge>}>
      {detail && <Notice>{detail}</Notice>}
      {state === 'failing' && (
        <Notice>
          To see why, run <code>postern tools</code> on the instance. A server's own words may hold secrets, so they
          stay there.
        </Notice>
      )}
      {credentials.map(({ name: credential, stored, command }) => (
        <div key={credential} class="credential">
          <p>
            Your credential <bdi class="tool">{credential}</bdi>{' '}
            <Badge tone={stored ? 'good' : 'notice'}>{stored ? 'Stored' : 'Not set'}</Badge>
            <small>Set it by running this on the instance's machine, so that it never passes the gateway.</small>
          </p>
          <Copyable text={command} what={`the command that sets ${credential}`} />
        </div>
      ))}
      <div class="tools">
        <Table
          label={`Tools of ${name}`}
          rows={found.slice(start, end)}
          keyOf={(tool) => tool.name}
          columns={COLUMNS}
        />
      </div>
      <Pager pages={pages} next={end < found.length ? String(end) : undefined} />
    </Card>
  );
}

export function Sources({ instance }: { instance: string }) {
  const polled = usePoll(() => ask(instance, 'sources', {}), SLOW_MS, [instance]);
  const [sought, setSought] = useState('');
  return (
    <Loaded from={polled}>
      {({ sources, problems }) => (
        <>
          {problems.map((problem) => (
            <Notice key={problem}>{problem}</Notice>
          ))}
          {sources.length === 0 ? (
            <div class="card">
              <Empty title="No sources for you yet">
                A manager adds sources in postern.json, and grants them under People.
              </Empty>
            </div>
          ) : (
            <Field label="Find a tool">
              <input
                type="search"
                placeholder="Name or description"
                onInput={({ currentTarget }) => setSought(currentTarget.value.trim().toLowerCase())}
              />
            </Field>
          )}
          {sources.toSorted(troubledFirst).map((source) => (
            <Source key={source.name} source={source} sought={sought} />
          ))}
        </>
      )}
    </Loaded>
  );
}
