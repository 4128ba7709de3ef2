import type { ComponentChildren } from 'preact';
import type { Polled } from '../poll.ts';

export type Tone = 'neutral' | 'good' | 'notice' | 'danger';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone = 'notice', children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`banner ${tone}`} role={tone === 'danger' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

/** Says that there is nothing here, and in its children what would put something here. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <p class="empty-title">{title}</p>
      {children && <div>{children}</div>}
    </div>
  );
}

/** The loading, offline and error states of polled data. Stale data stays, under a notice. */
export function Loaded<Data>({ from, children }: { from: Polled<Data>; children: (data: Data) => ComponentChildren }) {
  const { data, problem, refresh } = from;
  if (data !== undefined) {
    return (
      <>
        {problem && (
          <Notice>
            <strong>This may be out of date.</strong> {problem.message}
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!problem)
    return (
      <div class="loading" role="status" aria-label="Loading">
        <span />
        <span />
        <span />
      </div>
    );
  return (
    <div role="alert">
      <Empty title={problem.offline ? 'Offline' : 'This could not be loaded'}>
        <p>{problem.message}</p>
        <button type="button" onClick={refresh}>
          Try again
        </button>
      </Empty>
    </div>
  );
}
