import { useRef, useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { Commit } from './commit.tsx';
import type { Connection } from './connection.ts';
import { Confirm, Problem } from './parts.tsx';
import { useAction } from './requests.ts';
import { type DialogProps, Undo } from './undo.tsx';

interface Props {
  connection: Connection;
  page: RunPage;
  refresh(): void;
  /** Files differ from the run's start, by whatever hand. */
  hasChange: boolean;
}

const dialogs = { cancel: Cancel, commit: Commit, undo: Undo };

/** Accept, commit, cancel, undo and redo. All but the first say what they would do before they do it. */
export function Actions({ connection, page, refresh, hasChange }: Props) {
  const { isBusy, problem, act } = useAction();
  const [dialog, setDialog] = useState<keyof typeof dialogs>();
  const buttons = useRef<HTMLDivElement>(null);
  const { run, ending, undone, commit } = page;
  const open = ending === 'needs_review' ? page.findings.filter(({ accepted }) => !accepted).map(({ id }) => id) : [];
  const mayAccept = open.length > 0 && connection.mayDecide;
  const isOwn = !page.read_only && !page.judging && !commit;
  const mayCommit = isOwn && hasChange && !page.checkout && (page.is_sound || mayAccept);
  const mayUndo = undone !== undefined || (isOwn && (hasChange || page.touched_files.length > 0));

  function close() {
    setDialog(undefined);
    buttons.current?.focus();
  }
  const accept = () => act(() => connection.act({ run, accept: open }).finally(refresh).then(close));
  const opener = (name: keyof typeof dialogs, label: string) => (
    <button
      type="button"
      class={name === 'commit' && !dialog ? 'primary' : undefined}
      aria-expanded={dialog === name}
      onClick={() => setDialog(name)}
    >
      {label}
    </button>
  );
  const Dialog = dialog && dialogs[dialog];
  return (
    <>
      <div class="buttons actions" ref={buttons} tabIndex={-1} aria-busy={isBusy}>
        {mayAccept && (
          <button type="button" onClick={accept}>
            {`Accept${page.findings.length > 1 ? ' all' : ''}${page.checkout ? ' and merge' : ''}`}
          </button>
        )}
        {mayCommit && opener('commit', mayAccept ? 'Accept and commit…' : 'Commit…')}
        {!ending && opener('cancel', 'Cancel…')}
        {mayUndo && opener('undo', undone ? 'Redo…' : 'Undo…')}
        <Problem text={problem} />
      </div>
      {open.length > 0 && !mayAccept && (
        <p>
          This page cannot show that it is you and not a model. To accept, run{' '}
          <code class="copyable">gatechart accept {run}</code> in a terminal.
        </p>
      )}
      {Dialog && <Dialog connection={connection} page={page} refresh={refresh} close={close} />}
    </>
  );
}

function Cancel({ connection, page: { run }, refresh, close }: DialogProps) {
  const { isBusy, problem, act } = useAction();
  return (
    <Confirm
      question="Stop this run for good? Its changes stay until you undo them."
      verb="Stop the run"
      isBusy={isBusy}
      confirm={() => act(() => connection.act({ run, cancel: true }).finally(refresh).then(close))}
      close={close}
    >
      <Problem text={problem} />
    </Confirm>
  );
}
