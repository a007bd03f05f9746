import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { printable } from '../visible.ts';
import { inWords } from '../wording.ts';

const tones: Record<string, string> = {
  running: 'live',
  verified: 'good',
  passed: 'good',
  completed: 'plain',
  cancelled: 'plain',
  undone: 'plain',
  failed: 'bad',
  timed_out: 'bad',
  damaged: 'bad',
};
export const toneOf = (status: string) => tones[status] ?? 'attention';

export function Status({ status }: { status: string }) {
  return <span class={`status ${toneOf(status)}`}>{inWords(status)}</span>;
}

export function Problem({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <p class="problem prose" role="alert">
      {printable(text)}
    </p>
  );
}

export function Lines({ items }: { items: string[] }) {
  if (items.length === 0) return null;
  return (
    <ul class="lines">
      {items.map((item) => (
        <li key={item} class="prose">
          {printable(item)}
        </li>
      ))}
    </ul>
  );
}

interface SectionProps {
  title: string;
  /** What it comes to, shown even when it is folded. */
  gist?: ComponentChildren;
  isOpen: boolean;
  children: ComponentChildren;
}

export function Section({ title, gist, isOpen, children }: SectionProps) {
  return (
    <section aria-label={title}>
      <details open={isOpen}>
        <summary class="heading">
          <h2>{title}</h2>
          <span class="faint">{gist}</span>
        </summary>
        {children}
      </details>
    </section>
  );
}

interface ConfirmProps {
  question: string;
  /** The label of the button that does it. */
  verb: string;
  isBusy?: boolean;
  confirm(): void;
  close(): void;
  children?: ComponentChildren;
}

/** Says what an action would do, before it is done. */
export function Confirm({ question, verb, isBusy, confirm, close, children }: ConfirmProps) {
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
