import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Link } from '../router.tsx';
import { Empty } from './states.tsx';

interface Headed {
  title: string;
  /** A line under the heading. */
  about?: ComponentChildren;
  /** Badges or controls, opposite the heading. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

/** A whole view. It names the tab and takes the focus, as a page that had been loaded would. */
export function Page({ title, about, aside, children }: Headed) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Postern`;
    heading.current?.focus();
  }, [title]);
  return (
    <div class="page">
      <div class="heading">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            <bdi>{title}</bdi>
          </h1>
          {about && <p>{about}</p>}
        </div>
        {aside && <div class="row">{aside}</div>}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, about, aside, children }: Headed) {
  return (
    <section class="card" aria-label={title}>
      <div class="heading">
        <div>
          <h2>
            <bdi>{title}</bdi>
          </h2>
          {about && <p>{about}</p>}
        </div>
        {aside && <div class="row">{aside}</div>}
      </div>
      {children}
    </section>
  );
}

export interface Tab {
  title: string;
  to: string;
  current: boolean;
  /** Shown unless it is zero. */
  count?: number | undefined;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ title, to, current, count = 0 }) => (
        <Link key={to} to={to} current={current}>
          {title} {count > 0 && <span class="count">{count}</span>}
        </Link>
      ))}
    </nav>
  );
}

/** Named values, side by side. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function NotFound() {
  return (
    <Page title="Not found">
      <div class="card">
        <Empty title="There is nothing here for your account">
          <Link to="/">Go to your instances</Link>
        </Empty>
      </div>
    </Page>
  );
}
