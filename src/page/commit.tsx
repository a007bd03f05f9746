import { useState } from 'preact/hooks';
import { counted } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Confirm, Lines, Problem } from './parts.tsx';
import { useAction, useLoaded } from './requests.ts';
import type { DialogProps } from './undo.tsx';

/** Commits with a message that the person can edit, and accepts the open findings in the same click. */
export function Commit({ connection, page, refresh, close }: DialogProps) {
  const { run } = page;
  const action = useAction();
  const proposal = useLoaded(() => read(connection, { part: 'commit', run }));
  const { files = [], runs = [], left_out = [] } = proposal.value ?? {};
  const [edited, setEdited] = useState<string>();
  const message = edited ?? proposal.value?.message ?? '';
  const accept = page.findings.filter(({ accepted }) => !accepted).map(({ id }) => id);
  const isBusy = action.isBusy || proposal.isLoading;

  const commit = () =>
    connection
      .act({ run, commit: { message, expected: files, accept } })
      .finally(refresh)
      .then(close);
  const confirm = message.trim() && files.length > 0 ? () => isBusy || action.act(commit, proposal.reload) : undefined;
  const what = `${counted(files.length, 'file')}${runs.length > 1 ? ` from ${runs.length} runs` : ''}`;
  return (
    <Confirm
      question={`${accept.length > 0 ? `Accept ${counted(accept.length, 'finding')} and commit` : 'Commit'} ${proposal.value ? what : 'the change'}? Nothing is pushed.`}
      verb={accept.length > 0 ? 'Accept and commit' : 'Commit'}
      isBusy={isBusy}
      confirm={confirm}
      close={close}
    >
      <textarea
        class="message"
        aria-label="Commit message"
        rows={Math.min(16, Math.max(4, message.split('\n').length + 1))}
        readOnly={isBusy}
        value={message}
        onInput={({ currentTarget }) => setEdited(currentTarget.value)}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && confirm?.()}
      />
      <Lines items={files} noun="files" />
      {left_out.length > 0 && <p class="faint">Your other changes, in these files, stay uncommitted:</p>}
      <Lines items={left_out} noun="files" />
      <Problem text={proposal.problem ?? action.problem} />
    </Confirm>
  );
}

/** Selected as it gets the focus, since a host's sandbox need not let a page write to the clipboard. */
export function PullRequest({ connection, run }: { connection: Connection; run: string }) {
  const { value, problem } = useLoaded(() => read(connection, { part: 'pull_request', run }));
  if (!value) return <Problem text={problem} />;
  return (
    <textarea
      class="message"
      aria-label="Pull-request text"
      rows={14}
      readOnly
      value={value.text}
      onFocus={({ currentTarget }) => currentTarget.select()}
    />
  );
}
