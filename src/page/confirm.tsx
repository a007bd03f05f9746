import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  question: string;
  /** The label of the button that does it. */
  verb: string;
  isBusy?: boolean;
  confirm(): void;
  close(): void;
  children?: ComponentChildren;
}

/** Says what an action would do, before it is done. */
export function Confirm({ question, verb, isBusy, confirm, close, children }: Props) {
  const panel = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => panel.current?.focus(), [question]);
  return (
    <div
      class="panel"
      role="alertdialog"
      aria-label={question}
      aria-busy={isBusy}
      ref={panel}
      tabIndex={-1}
      onKeyDown={({ key }) => key === 'Escape' && close()}
    >
      <strong>{question}</strong>
      {children}
      <div class="buttons">
        <button type="button" onClick={close}>
          Leave it
        </button>
        <button type="button" class="primary" onClick={confirm}>
          {verb}
        </button>
      </div>
    </div>
  );
}
