import type { Home } from '../../../contracts/console-api.ts';
import { hasPlatformRole } from '../../../contracts/roles.ts';
import { GATE } from '../../broker/pages/logo.ts';
import { AccountView } from './account/account.tsx';
import { AdminView } from './admin/admin.tsx';
import { fetchHome } from './api.ts';
import { HomeView } from './home/home.tsx';
import { InstanceView } from './instance/instance.tsx';
import { NotFound, Tabs } from './kit/page.tsx';
import { Contained, Loaded } from './kit/states.tsx';
import { usePoll } from './poll.ts';
import { Link, useRoute, viewPath } from './router.tsx';

/** Presence and roles, on every view, are at most this old. */
const HOME_MS = 2000;

const isAdmin = ({ account }: Home) => hasPlatformRole(account.role, 'admin');

function View({ home, route: [section, ...rest], refresh }: { home: Home; route: string[]; refresh: () => void }) {
  if (section === undefined) return <HomeView home={home} refresh={refresh} />;
  if (section === 'account') return <AccountView account={home.account} />;
  if (section === 'admin' && isAdmin(home)) return <AdminView me={home.account} tab={rest[0]} />;
  const instance = section === 'instances' && home.instances.find(({ name }) => name === rest[0]);
  return instance ? <InstanceView key={instance.name} instance={instance} route={rest.slice(1)} /> : <NotFound />;
}

function Sections({ home, section = 'instances' }: { home: Home; section: string | undefined }) {
  const tabs = [
    { title: 'Instances', to: '/', current: section === 'instances' },
    { title: 'Account', to: viewPath('account'), current: section === 'account' },
  ];
  if (isAdmin(home)) tabs.push({ title: 'Admin', to: viewPath('admin'), current: section === 'admin' });
  return (
    <>
      <Tabs label="Console" tabs={tabs} />
      <bdi class="whoami">{home.account.name}</bdi>
    </>
  );
}

export function App() {
  const route = useRoute();
  const polled = usePoll(fetchHome, HOME_MS);
  return (
    <>
      <header class="masthead">
        <Link to="/" class="brand">
          <svg width="22" height="22" viewBox="0 0 24 24" aria-hidden="true">
            <path fill="currentColor" d={GATE} />
          </svg>
          Postern
        </Link>
        {polled.data && <Sections home={polled.data} section={route[0]} />}
      </header>
      <main class="stack">
        <Loaded from={polled}>
          {(home) => (
            <Contained subject={route.join('/')}>
              {() => <View home={home} route={route} refresh={polled.refresh} />}
            </Contained>
          )}
        </Loaded>
      </main>
    </>
  );
}
