import type { Home } from '../../../../contracts/console-api.ts';
import { NotFound, Page, Tabs } from '../kit/page.tsx';
import { viewPath } from '../router.tsx';
import { Audit } from './audit.tsx';
import { Directors } from './directors.tsx';
import { Entitlements } from './entitlements.tsx';
import { Fleet } from './fleet.tsx';

const TABS = [
  { name: 'fleet', title: 'Fleet', View: Fleet },
  { name: 'directors', title: 'Directors', View: Directors },
  { name: 'entitlements', title: 'Entitlements', View: Entitlements },
  { name: 'audit', title: 'Audit trail', View: Audit },
];

export function AdminView({ me, tab = 'fleet' }: { me: Home['account']; tab: string | undefined }) {
  const View = TABS.find(({ name }) => name === tab)?.View;
  if (!View) return <NotFound />;
  return (
    <Page
      title="Admin"
      about="The gateway's instances and accounts. An admin sees an instance's health, never its content."
    >
      <Tabs
        label="Admin"
        tabs={TABS.map(({ name, title }) => ({ title, to: viewPath('admin', name), current: name === tab }))}
      />
      <View myRole={me.role} />
    </Page>
  );
}
