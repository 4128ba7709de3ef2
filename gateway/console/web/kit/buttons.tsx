import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Problem } from '../api.ts';

const COPIED_MS = 2000;

export type ButtonKind = 'primary' | 'danger';

export function whyNotDone({ message, refused }: Problem): string {
  return refused ? message : `${message} The change may have been made, so look before you repeat it.`;
}

/** Runs one change at a time, and remembers why the last one failed. */
export function useAttempt() {
  const [pending, setPending] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  function attempt(change: () => Promise<unknown>): void {
    if (pending) return;
    setPending(true);
    setProblem(undefined);
    change()
      .catch((error: unknown) => setProblem(Problem.from(error)))
      .finally(() => setPending(false));
  }
  return { pending, failure: problem && whyNotDone(problem), attempt };
}

export interface ButtonProps {
  kind?: ButtonKind;
  /** The name for a screen reader, where the text alone does not say what is acted on. */
  label?: string;
}

/** A button that makes a change without asking first. */
export function ActionButton({
  kind,
  label,
  run,
  children,
}: ButtonProps & { run: () => Promise<unknown>; children: ComponentChildren }) {
  const { pending, failure, attempt } = useAttempt();
  return (
    <>
      <button type="button" class={kind} aria-label={label} aria-disabled={pending} onClick={() => attempt(run)}>
        {children}
      </button>
      {failure && (
        <span class="failure" role="alert">
          {failure}
        </span>
      )}
    </>
  );
}

/** Text to take elsewhere, such as a command or a link. `what` completes the button's name: "Copy the URL". */
export function Copyable({ text, what }: { text: string; what: string }) {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), COPIED_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome('Copied');
    } catch {
      setOutcome('Select it to copy');
    }
  }

  return (
    <div class="copyable">
      <code>{text}</code>
      <button type="button" aria-label={outcome ?? `Copy ${what}`} aria-live="polite" onClick={() => void copy()}>
        {outcome ?? 'Copy'}
      </button>
    </div>
  );
}
