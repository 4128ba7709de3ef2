import type { ComponentChildren, TargetedSubmitEvent } from 'preact';
import { type ButtonKind, useAttempt } from './buttons.tsx';
import { Notice } from './states.tsx';

/** What was entered, by the fields' names. */
export interface Entered {
  /** Empty for a field that was left empty. */
  text: (name: string) => string;
  /** The values of the ticked boxes. */
  all: (name: string) => string[];
}

interface FormProps {
  /** The text of the button that submits. */
  action: string;
  kind?: ButtonKind;
  run: (entered: Entered) => Promise<unknown>;
  /** Goes before the button that submits. */
  secondary?: ComponentChildren;
  class?: string;
  children?: ComponentChildren;
}

/** Its fields keep their own values, so a poll never disturbs typing. */
export function Form({ action, kind = 'primary', run, secondary, class: layout = 'stack', children }: FormProps) {
  const { pending, failure, attempt } = useAttempt();
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    const all = (name: string) => data.getAll(name).filter((value) => typeof value === 'string');
    attempt(() => run({ all, text: (name) => all(name)[0] ?? '' }));
  }
  return (
    <form class={layout} onSubmit={submit}>
      {children}
      {failure && <Notice tone="danger">{failure}</Notice>}
      <div class="actions">
        {secondary}
        <button type="submit" class={kind} aria-disabled={pending}>
          {action}
        </button>
      </div>
    </form>
  );
}

/** Labels the input, select or textarea inside it. */
export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}
