import { Component, type ComponentChildren } from 'preact';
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

function Failed({ title, message, retry }: { title: string; message: string; retry: () => void }) {
  return (
    <div role="alert">
      <Empty title={title}>
        <p>{message}</p>
        <button type="button" onClick={retry}>
          Try again
        </button>
      </Empty>
    </div>
  );
}

const Drawn = ({ draw }: { draw: () => ComponentChildren }) => <>{draw()}</>;

const UNEXPECTED = 'The answer was not what this page expects. The agent and the gateway may be of different releases.';

interface ContainedProps {
  subject: unknown;
  children: () => ComponentChildren;
}

/** An agent may answer anything. What cannot be drawn is replaced by a notice, until `subject` changes. */
export class Contained extends Component<ContainedProps, { failed?: { subject: unknown } }> {
  override componentDidCatch(): void {
    this.setState({ failed: { subject: this.props.subject } });
  }

  override render() {
    const { subject, children } = this.props;
    const { failed } = this.state;
    if (!failed || failed.subject !== subject) return <Drawn draw={children} />;
    const retry = () => this.setState({ failed: undefined });
    return <Failed title="This could not be shown" message={UNEXPECTED} retry={retry} />;
  }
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
        <Contained subject={data}>{() => children(data)}</Contained>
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
  const title = problem.offline ? 'Offline' : 'This could not be loaded';
  return <Failed title={title} message={problem.message} retry={refresh} />;
}
