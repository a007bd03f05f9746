import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { counted, excerpt, inWords } from '../wording.ts';
import { Picture } from './chart.tsx';
import type { Connection } from './connection.ts';
import { type Box, layOutTasks } from './layout.ts';
import { Section, Sentence, Status, toneOf } from './parts.tsx';

type Task = NonNullable<RunPage['children']>[number];

/** Past this, a graph is slow to lay out and no help to read. */
const mostDrawn = 120;

/** A list's tasks and what each waits for. Those that need a person come first, with why. */
export function Tasks({ connection, tasks }: { connection: Connection; tasks: Task[] }) {
  const isDrawn = tasks.length <= mostDrawn;
  const listed = tasks.filter(({ run, status }) => !isDrawn || (run && /attention|bad/.test(toneOf(status))));
  const gist = `${tasks.filter(({ ticked }) => ticked).length} of ${counted(tasks.length, 'task')} ticked`;
  const shape = tasks.map(({ task, needs }) => ({ id: task, needs }));
  const byId = new Map(tasks.map((task) => [task.task, task]));
  return (
    <Section title="Tasks" gist={gist} isOpen>
      <ul class="runs">
        {listed.map(({ task, title, run, status, reason }) => (
          <li key={task}>
            <button type="button" disabled={!run} onClick={() => connection.open(run)}>
              <Status status={status} />
              <span class="task">{printable(`${task} ${title}`)}</span>
              <span class="faint about">{reason && <Sentence text={excerpt(reason, 300)} />}</span>
            </button>
          </li>
        ))}
      </ul>
      {isDrawn && (
        <Picture layOut={() => layOutTasks(shape)} version={JSON.stringify(shape)} look="tasks" description={gist}>
          {(box) => <TaskBox box={box} task={byId.get(box.node.id)} open={connection.open} />}
        </Picture>
      )}
    </Section>
  );
}

function TaskBox({ box: { width, height }, task, open }: { box: Box; task?: Task; open(run: string): void }) {
  if (!task) return null;
  const { run, title, status, ticked } = task;
  const name = printable(`${task.task} ${title}: ${inWords(status)}`);
  const drawn = (
    <g class={`node task ${run ? `started ${toneOf(status)}` : ''}`} data-task={task.task} data-status={status}>
      <title>{name}</title>
      <rect width={width} height={height} rx="6" />
      <text x="9" y="13">
        {`${ticked ? '✓ ' : ''}${printable(excerpt(task.task, 8))} · ${inWords(status)}`}
      </text>
      <text class="name" x="9" y="28">
        {printable(excerpt(title, 23))}
      </text>
    </g>
  );
  if (!run) return drawn;
  const follow = (event: Event) => {
    event.preventDefault();
    open(run);
  };
  return (
    <a href={`#run=${run}`} aria-label={name} onClick={follow}>
      {drawn}
    </a>
  );
}
