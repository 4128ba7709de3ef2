import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Problem } from '../api.ts';
import { type ButtonProps, whyNotDone } from './buttons.tsx';
import { type Entered, Form } from './form.tsx';
import { Notice } from './states.tsx';

interface DialogProps {
  title: ComponentChildren;
  onClose: () => void;
  /** Is given the way to close, which returns the focus to where it was. */
  children: (close: () => void) => ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}

interface ConfirmProps<Result> extends ButtonProps {
  /** The text of the button that opens the dialog. */
  button: string;
  title: ComponentChildren;
  /** The text of the button that goes ahead, if it differs. */
  action?: string;
  run: (entered: Entered) => Promise<Result>;
  /** Shown in place of the form once it has worked. Without it, the dialog closes. */
  outcome?: (result: Result) => ComponentChildren;
  /** The consequences, and any fields. */
  children?: ComponentChildren;
}

/** A button that asks before it makes a change. */
export function Confirm<Result>({
  button,
  label,
  kind,
  title,
  action = button,
  run,
  outcome,
  children,
}: ConfirmProps<Result>) {
  const [open, setOpen] = useState<{ answer?: ComponentChildren }>();

  function question(close: () => void) {
    async function goAhead(entered: Entered): Promise<void> {
      const result = await run(entered).catch((error: unknown) => {
        // The form shows a failure. If it has been closed meanwhile, the dialog opens again to do so.
        const answer = <Notice tone="danger">{whyNotDone(Problem.from(error))}</Notice>;
        setOpen((still) => (still === open ? still : { answer }));
        throw error;
      });
      if (outcome) setOpen({ answer: <>{outcome(result)}</> });
      else close();
    }
    const back = (
      <button type="button" onClick={close}>
        Back
      </button>
    );
    return (
      <Form action={action} kind={kind} run={goAhead} secondary={back}>
        {children}
      </Form>
    );
  }

  const answered = (close: () => void) => (
    <div class="stack" tabIndex={-1} ref={focusOnce}>
      {open?.answer}
      <div class="actions">
        <button type="button" onClick={close}>
          Done
        </button>
      </div>
    </div>
  );

  return (
    <>
      <button type="button" class={kind} aria-label={label} aria-haspopup="dialog" onClick={() => setOpen({})}>
        {button}
      </button>
      {open && (
        <Dialog title={title} onClose={() => setOpen(undefined)}>
          {(close) => (open.answer ? answered(close) : question(close))}
        </Dialog>
      )}
    </>
  );
}

function focusOnce(element: HTMLElement | null): void {
  element?.focus();
}
