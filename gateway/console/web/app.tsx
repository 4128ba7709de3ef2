import type { Home } from '../../../contracts/console-api.ts';
import { GATE } from '../../broker/pages/logo.ts';
import { fetchHome } from './api.ts';
import { InstanceView } from './instance/instance.tsx';
import { NotFound } from './kit/page.tsx';
import { Loaded } from './kit/states.tsx';
import { FAST_MS, usePoll } from './poll.ts';
import { Link, useRoute } from './router.tsx';

function View({ home, route: [section, ...rest] }: { home: Home; route: string[] }) {
  const instance = section === 'instances' && home.instances.find(({ name }) => name === rest[0]);
  return instance ? <InstanceView key={instance.name} instance={instance} route={rest.slice(1)} /> : <NotFound />;
}

export function App() {
  const route = useRoute();
  const polled = usePoll(fetchHome, 2 * FAST_MS);
  return (
    <>
      <header class="masthead">
        <Link to="/" class="brand">
          <svg width="22" height="22" viewBox="0 0 24 24" aria-hidden="true">
            <path fill="currentColor" d={GATE} />
          </svg>
          Postern
        </Link>
      </header>
      <main class="stack">
        <Loaded from={polled}>{(home) => <View home={home} route={route} />}</Loaded>
      </main>
    </>
  );
}
