import { useState } from 'preact/hooks';
import { printable } from '../visible.ts';
import { ago, counted } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Confirm, Problem, Status } from './parts.tsx';
import { useAction, usePolled } from './requests.ts';

export function RunList({ connection }: { connection: Connection }) {
  const { value, problem, refresh } = usePolled(
    () => read(connection, { part: 'runs' }),
    () => 2000,
  );
  return (
    <main>
      <header class="bar">
        <h1 class="brand">Runs</h1>
      </header>
      <Problem text={problem} />
      {value?.prune_offer && <Pruning connection={connection} offer={value.prune_offer} refresh={refresh} />}
      {value?.runs.length === 0 && (
        <p class="faint">
          No runs yet. Start a workflow in an MCP client, or with <code>gatechart run</code>.
        </p>
      )}
      <ul class="runs">
        {value?.runs.map(({ run, status, task, workflow, project, updated_at }) => (
          <li key={run}>
            <button type="button" onClick={() => connection.open(run)}>
              <Status status={status} />
              <span class="task">{printable(task)}</span>
              <span class="faint">
                {[project?.split(/[\\/]/).at(-1), workflow, updated_at && ago(updated_at)].filter(Boolean).join(' · ')}
              </span>
            </button>
          </li>
        ))}
      </ul>
    </main>
  );
}

function Pruning({ connection, offer, refresh }: { connection: Connection; offer: string; refresh(): void }) {
  const { isBusy, problem, act } = useAction();
  const [old, setOld] = useState<{ days: number; count: number }>();
  const { decide } = connection;
  const close = () => setOld(undefined);
  return (
    <>
      {old && decide ? (
        <Confirm
          question={`Delete the runs of every project that ended over ${old.days} days ago?`}
          verb={`Delete ${counted(old.count, 'run')}`}
          isBusy={isBusy}
          confirm={() => act(() => decide({ prune_days: old.days }).then(refresh).finally(close))}
          close={close}
        >
          <p>Your files stay as they are, but those runs can no longer be undone.</p>
        </Confirm>
      ) : (
        <section class="panel" aria-label="Old runs">
          <p class="prose">{offer}</p>
          {decide && (
            <button type="button" onClick={() => act(() => read(connection, { part: 'prunable' }).then(setOld))}>
              Delete old runs…
            </button>
          )}
        </section>
      )}
      <Problem text={problem} />
    </>
  );
}
