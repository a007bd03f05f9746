import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../visible.ts';
import { inWords } from '../wording.ts';

const tones: Record<string, string> = {
  running: 'live',
  verified: 'good',
  accepted: 'good',
  passed: 'good',
  completed: 'plain',
  cancelled: 'plain',
  undone: 'plain',
  done: 'plain',
  pending: 'faint',
  skipped: 'faint',
  deferred: 'faint',
  failed: 'bad',
  timed_out: 'bad',
  damaged: 'bad',
};
export const toneOf = (status: string) => tones[status] ?? 'attention';

export function Status({ status }: { status: string }) {
  return <span class={`status ${toneOf(status)}`}>{inWords(status)}</span>;
}

/** One of gatechart's own sentences, in which commands stand between backticks. */
export function Sentence({ text }: { text: string }) {
  const pieces = printable(text).split(/`([^`\n]+)`/);
  return <span class="prose">{pieces.map((piece, index) => (index % 2 ? <code>{piece}</code> : piece))}</span>;
}

export function Problem({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <p class="problem" role="alert">
      <Sentence text={text} />
    </p>
  );
}

/** Says so while the server does not answer, since what the page shows may no longer be true. */
export function Lost({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <p class="panel lost prose" role="alert">
      {printable(text)}
    </p>
  );
}

/** The first of many, and a button for the rest. */
export function Few<T>(props: { items: T[]; most: number; noun: string; children(items: T[]): ComponentChildren }) {
  const { items, most, noun, children } = props;
  const [showsAll, setShowsAll] = useState(false);
  const isLong = items.length > most * 1.2;
  return (
    <>
      {children(isLong && !showsAll ? items.slice(0, most) : items)}
      {isLong && (
        <button type="button" class="link more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${items.length.toLocaleString('en')} ${noun}`}
        </button>
      )}
    </>
  );
}

export function Lines({ items, noun = 'lines' }: { items: string[]; noun?: string }) {
  if (items.length === 0) return null;
  return (
    <Few items={items} most={10} noun={noun}>
      {(shown) => (
        <ul class="lines">
          {shown.map((item) => (
            <li key={item}>{noun === 'files' ? <code>{printable(item)}</code> : <Sentence text={item} />}</li>
          ))}
        </ul>
      )}
    </Few>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  /** The summary's class. */
  look?: string;
  /** The person can overrule this, until it changes. */
  isOpen?: boolean;
  children: ComponentChildren;
}

/** What is inside is neither drawn nor loaded while it is folded. */
export function Fold({ summary, look = 'row', isOpen = false, children }: FoldProps) {
  const [isShown, setIsShown] = useState(isOpen);
  useEffect(() => setIsShown(isOpen), [isOpen]);
  return (
    <details open={isShown} onToggle={({ currentTarget }) => setIsShown(currentTarget.open)}>
      <summary class={look}>{summary}</summary>
      {isShown && children}
    </details>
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
  const summary = (
    <>
      <h2>{title}</h2>
      <span class="faint">{gist}</span>
    </>
  );
  return (
    <section class="part" aria-label={title}>
      <Fold summary={summary} look="heading" isOpen={isOpen}>
        {children}
      </Fold>
    </section>
  );
}

interface ConfirmProps {
  question: string;
  /** The label of the button that does it. */
  verb: string;
  isBusy?: boolean;
  /** Absent while there is nothing to do. */
  confirm?(): void;
  close(): void;
  children?: ComponentChildren;
}

/** Says what an action would do, before it is done. */
export function Confirm({ question, verb, isBusy, confirm, close, children }: ConfirmProps) {
  const panel = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => panel.current?.focus(), []);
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
        <button type="button" class="primary" disabled={!confirm} onClick={confirm}>
          {verb}
        </button>
      </div>
    </div>
  );
}
