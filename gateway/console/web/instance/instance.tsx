import './instance.css';
import type { ComponentChildren } from 'preact';
import type { InstanceCard } from '../../../../contracts/console-api.ts';
import type { ConsoleResults } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Page, Tabs } from '../kit/page.tsx';
import { Presence } from '../kit/presence.tsx';
import { Badge, Empty } from '../kit/states.tsx';
import { FAST_MS, type Polled, usePoll } from '../poll.ts';
import { Link, viewPath } from '../router.tsx';
import { Activity } from './activity.tsx';
import { AdminAccess, AdminAlert } from './admin-access.tsx';
import { Approval } from './approval.tsx';
import { Approvals } from './approvals.tsx';
import { Operations } from './operations.tsx';
import { People } from './people.tsx';
import { Sources } from './sources.tsx';
import { Usage } from './usage.tsx';
import { capitalized } from './words.ts';

interface Section {
  path: string;
  title: string;
  forManagers?: true;
  count?: number | undefined;
  view: ComponentChildren;
}

function sectionsOf(
  card: InstanceCard,
  overview: Polled<ConsoleResults['overview']>,
  manages: boolean,
  id: string | undefined,
): Section[] {
  const instance = card.name;
  const { managing, openOperations, me } = overview.data ?? {};
  const waiting = managing?.awaitingApproval;
  return [
    {
      path: 'activity',
      title: 'Activity',
      view: <Activity card={card} manages={manages} journalSize={managing?.journalSize} />,
    },
    { path: 'operations', title: 'Operations', count: openOperations, view: <Operations {...{ instance, manages }} /> },
    {
      path: 'approvals',
      title: 'Approvals',
      forManagers: true,
      count: waiting,
      view: id ? <Approval key={id} {...{ instance, id, waiting }} /> : <Approvals instance={instance} />,
    },
    { path: 'people', title: 'People', forManagers: true, view: <People instance={instance} myId={me?.id} /> },
    { path: 'sources', title: 'Sources', view: <Sources instance={instance} /> },
    { path: 'usage', title: 'Usage', view: <Usage instance={instance} /> },
    {
      path: 'admin-access',
      title: 'Admin access',
      forManagers: true,
      view: <AdminAccess {...{ instance, overview }} />,
    },
  ];
}

/** `route` is what follows the instance's name in the address. Hiding a tab is a courtesy: the agent decides. */
export function InstanceView({
  instance,
  route: [path = 'activity', id],
}: {
  instance: InstanceCard;
  route: string[];
}) {
  const { name } = instance;
  const overview = usePoll(() => ask(name, 'overview', {}), FAST_MS, [name]);
  const role = overview.data?.me.role ?? instance.role;
  const manages = role === 'manager';
  const sections = sectionsOf(instance, overview, manages, id).filter(({ forManagers }) => manages || !forManagers);
  const current = sections.find((section) => section.path === path);
  const tabs = sections.map((section) => ({
    title: section.title,
    count: section.count,
    to: viewPath('instances', name, section.path),
    current: section === current,
  }));
  const managing = overview.data?.managing;
  const aside = (
    <>
      <Badge>{capitalized(role)}</Badge>
      <Presence of={instance} />
    </>
  );

  return (
    <Page title={name} aside={aside}>
      <Tabs label="Instance" tabs={tabs} />
      {managing && path === 'activity' && <AdminAlert instance={name} {...managing} />}
      {current?.view ?? (
        <div class="card">
          <Empty title="There is nothing here for your role">
            <Link to={viewPath('instances', name)}>Go to the activity</Link>
          </Empty>
        </div>
      )}
    </Page>
  );
}
