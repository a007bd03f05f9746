import { printable } from '../visible.ts';
import { ago } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Problem, Status } from './parts.tsx';
import { usePolled } from './requests.ts';

export function RunList({ connection }: { connection: Connection }) {
  const { value, problem } = usePolled(
    () => read(connection, { part: 'runs' }),
    () => 2000,
  );
  return (
    <main>
      <header class="bar">
        <h1 class="brand">Runs</h1>
      </header>
      <Problem text={problem} />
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
