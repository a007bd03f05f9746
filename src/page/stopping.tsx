import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { counted } from '../wording.ts';
import type { Connection } from './connection.ts';
import { Confirm, Lines, Problem } from './parts.tsx';
import { useAction } from './requests.ts';

/** Something to confirm, and the call that does it. */
interface Proposal {
  question: string;
  files: string[];
  others: string[];
  verb: string;
  confirm(): Promise<unknown>;
}

interface Props {
  connection: Connection;
  page: RunPage;
  refresh(): void;
  /** Shown beside the buttons. */
  facts: ComponentChildren;
}

/** Cancel, undo and redo. Each says what it would do before it does it. */
export function Stopping({ connection, page, refresh, facts }: Props) {
  const { isBusy, problem, act } = useAction();
  const [proposal, setProposal] = useState<Proposal>();
  const buttons = useRef<HTMLDivElement>(null);
  const { run } = page;
  const redo = page.undone !== undefined;

  function close() {
    setProposal(undefined);
    buttons.current?.focus();
  }
  const proposeCancel = async () =>
    setProposal({
      question: 'Stop this run for good? Its changes stay until you undo them.',
      files: [],
      others: [],
      verb: 'Stop the run',
      confirm: () => connection.call('cancel', { run }),
    });
  async function proposeUndo() {
    const preview: { would_restore: string[]; changed_by_others: string[] } = JSON.parse(
      await connection.call('undo', { run, redo, dry_run: true }),
    );
    const files = counted(preview.would_restore.length, 'file');
    setProposal({
      question: redo
        ? `Bring back the changes to ${files}?`
        : `${page.ending ? 'Revert' : 'Stop the run and revert'} ${files}?`,
      files: preview.would_restore,
      others: preview.changed_by_others,
      verb: `${redo ? 'Restore' : 'Revert'} ${files}`,
      confirm: () => connection.call('undo', { run, redo }),
    });
  }

  return (
    <>
      <div class="byline">
        {facts}
        <div class="buttons" ref={buttons} tabIndex={-1} aria-busy={isBusy}>
          {!page.ending && (
            <button type="button" onClick={() => act(proposeCancel)}>
              Cancel…
            </button>
          )}
          {page.touched_files.length > 0 && (
            <button type="button" onClick={() => act(proposeUndo)}>
              {redo ? 'Redo…' : 'Undo…'}
            </button>
          )}
        </div>
      </div>
      {proposal && (
        <Confirm
          question={proposal.question}
          verb={proposal.verb}
          isBusy={isBusy}
          confirm={() => act(() => proposal.confirm().then(refresh).finally(close))}
          close={close}
        >
          <Lines items={proposal.files} />
          {proposal.others.length > 0 && <p class="faint">Changed by others, and left alone:</p>}
          <Lines items={proposal.others} />
        </Confirm>
      )}
      <Problem text={problem} />
    </>
  );
}
