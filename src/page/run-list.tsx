import { useEffect, useState } from 'preact/hooks';
import { printable } from '../visible.ts';
import { ago, counted } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Confirm, Lost, Problem, Sentence, Status } from './parts.tsx';
import { useAction, usePolled } from './requests.ts';

/** Kept while a run is open, so that the way back leads to the same list. */
let lastSearch = { query: '', pages: 1 };

export function RunList({ connection }: { connection: Connection }) {
  const [search, setSearch] = useState(lastSearch);
  lastSearch = search;
  const { value, problem, isLate, refresh } = usePolled(
    async () => {
      // A search reads every run, so it waits for a pause in the typing.
      if (search.query) await new Promise((resolve) => setTimeout(resolve, 150));
      return search === lastSearch ? read(connection, { part: 'runs', ...search }) : undefined;
    },
    () => (search.query || search.pages > 1 ? 10_000 : 2000),
    JSON.stringify(search),
  );
  useEffect(() => {
    document.title = 'Runs · gatechart';
  }, []);
  const projects = [...new Set(value?.runs.flatMap(({ project }) => project ?? []))];
  const nameOf = (project: string) =>
    projects.some((other) => other !== project && lastPart(other) === lastPart(project)) ? project : lastPart(project);
  return (
    <main>
      <header class="bar">
        <h1>Runs</h1>
        <input
          type="search"
          aria-label="Search runs"
          placeholder="Search by task, id, status, workflow or project"
          value={search.query}
          onInput={({ currentTarget }) => setSearch({ query: currentTarget.value, pages: 1 })}
        />
      </header>
      <Lost text={isLate ? connection.silence : problem} />
      {value?.prune_offer && <Pruning connection={connection} offer={value.prune_offer} refresh={refresh} />}
      <p class="faint" role="status">
        {value?.runs.length === 0 &&
          (search.query ? 'No run matches.' : 'No runs yet. Start a workflow in an MCP client, or with gatechart run.')}
      </p>
      <ul class="runs">
        {value?.runs.map(({ run, status, task, workflow, project, updated_at }) => (
          <li key={run}>
            <button type="button" onClick={() => connection.open(run)}>
              <Status status={status} />
              <span class="task">{printable(task)}</span>
              <span class="faint when">{updated_at && ago(updated_at)}</span>
              <span class="faint about">
                <code>{run}</code>
                {project && ` · ${printable(nameOf(project))} · ${workflow}`}
              </span>
            </button>
          </li>
        ))}
      </ul>
      {value?.has_more && (
        <p class="faint">
          These are the newest {value.runs.length}.{' '}
          <button type="button" class="link" onClick={() => setSearch({ ...search, pages: search.pages * 2 })}>
            Show older runs
          </button>
        </p>
      )}
    </main>
  );
}

const lastPart = (path: string) => path.split(/[\\/]/).at(-1) ?? path;

function Pruning({ connection, offer, refresh }: { connection: Connection; offer: string; refresh(): void }) {
  const { isBusy, problem, act } = useAction();
  const [old, setOld] = useState<{ days: number; count: number }>();
  const close = () => setOld(undefined);
  return (
    <>
      {old ? (
        <Confirm
          question={`Delete the runs of every project that ended over ${old.days} days ago?`}
          verb={`Delete ${counted(old.count, 'run')}`}
          isBusy={isBusy}
          confirm={() =>
            act(() => connection.act({ prune_days: old.days, count: old.count }).then(refresh).finally(close))
          }
          close={close}
        >
          <p>Your files stay as they are, but those runs can no longer be undone.</p>
        </Confirm>
      ) : (
        <section class="panel" aria-label="Old runs">
          <Sentence text={offer} />
          {connection.mayDecide && (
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
