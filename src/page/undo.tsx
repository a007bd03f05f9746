import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { counted } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Confirm, Few, Lines, Problem } from './parts.tsx';
import { useAction, useLoaded } from './requests.ts';

export interface DialogProps {
  connection: Connection;
  page: RunPage;
  refresh(): void;
  close(): void;
}

/** Lists what an undo or a redo would restore. If that has changed by the time it is confirmed, it lists it again. */
export function Undo({ connection, page, refresh, close }: DialogProps) {
  const { run } = page;
  const [redo] = useState(page.undone !== undefined);
  const [also, setAlso] = useState<string[]>([]);
  const { isBusy, problem, act } = useAction();
  const preview = useLoaded(() => read(connection, { part: 'undo', run, redo, also }), JSON.stringify(also));
  const { restored = [], others = [], conflicts = [], lost = [], tree } = preview.value ?? {};
  const offered = [...new Set([...also, ...conflicts, ...others])].sort();
  const files = counted(restored.length, 'file');
  const own = restored.filter((path) => !also.includes(path));

  // What was handed in as the run's change starts ticked, whichever tool wrote it.
  const isFirst = useRef(true);
  useLayoutEffect(() => {
    if (!preview.value || !isFirst.current) return;
    isFirst.current = false;
    setAlso(preview.value.offered ?? []);
  }, [preview.value]);

  const confirm = () =>
    connection
      .act({ run, undo: { redo, also, expected: restored, tree } })
      .finally(refresh)
      .then(close);
  const toggle = (path: string) =>
    setAlso(also.includes(path) ? also.filter((each) => each !== path) : [...also, path]);
  const verb = redo ? 'Restore' : 'Revert';
  return (
    <Confirm
      question={
        redo ? "Bring the run's change back?" : `${page.ending ? 'Revert' : 'Stop the run and revert'} the change?`
      }
      verb={restored.length > 0 ? `${verb} ${files}` : verb}
      isBusy={isBusy || preview.isLoading}
      confirm={restored.length > 0 ? () => preview.isLoading || act(confirm, preview.reload) : undefined}
      close={close}
    >
      <Lines items={own} noun="files" />
      {preview.value && restored.length + offered.length === 0 && <p>The files are already as they were.</p>}
      {offered.length > 0 && (
        <fieldset>
          <legend>
            These were changed by you, or by your client's own tools. Tick any whose changes should go too.{' '}
            {offered.length > 1 && (
              <button type="button" class="link" onClick={() => setAlso(offered)}>
                Tick all
              </button>
            )}
          </legend>
          <Few items={offered} most={20} noun="files">
            {(paths) =>
              paths.map((path) => (
                <label key={path} class="toggle">
                  <input type="checkbox" checked={also.includes(path)} onChange={() => toggle(path)} />
                  <code>{printable(path)}</code>
                  {conflicts.includes(path) && <span class="tag bad">changed by the run too: tick it to go on</span>}
                </label>
              ))
            }
          </Few>
        </fieldset>
      )}
      {lost.length > 0 && <p class="faint">There is no copy of these, so they stay as they are:</p>}
      <Lines items={lost} noun="files" />
      <Problem text={preview.problem ?? problem} />
    </Confirm>
  );
}
