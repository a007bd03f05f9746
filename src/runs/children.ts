import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import { allFinished } from '../collections.ts';
import { childrenIn, describeChild, type Halt } from '../engine/children.ts';
import { fact } from '../engine/outputs.ts';
import { type Child, isLive, type Schedule } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { readyIn, type Task, type TaskList } from '../tasks/list.ts';
import { apiIsOff } from './api-agent.ts';
import { completePhase } from './completion.ts';
import { childrenOf, stateOfChild } from './family.ts';
import { takeOverJobs } from './jobs.ts';
import { commit, inTurn, type OpenRun, until } from './open.ts';
import { startRun } from './start.ts';
import { cancelRun } from './stopping.ts';
import { listOf, requestFor } from './ticks.ts';

// The job of a phase with `children`: look at the list and at the runs so far, and start what can start.

const defaultParallel = 4;

/** It may yet be merged. */
const isUnderWay = ({ status }: Child) => /running|waiting|paused|blocked|needs_review/.test(status);

export async function scheduleChildren(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<void> {
  const { host } = open;
  const run = await until(open, ({ base }) => base !== undefined, signal);
  const { moves = 0, tasks: before } = run.schedule ?? {};
  for (const child of childrenOf(open)) if (isLive(child.read())) await takeOverJobs(child);
  // A child ticks its task before it ends, so the list is read after the children.
  const states = childrenOf(open).map(({ read }) => stateOfChild(read()));
  const list = listOf(open.place, phase, run);
  const known = (run.children ?? []).flatMap((child) => {
    const state = states.find((each) => each.run === child.run);
    return state ? { ...child, status: state.status, reason: state.reason } : [];
  });
  const children = childrenFor(list, known, run.children);
  const [running, [paused]] = [childrenIn({ children }, 'running'), childrenIn({ children }, 'paused')];
  const edit = before && firstEdit(before, list);
  const room = z.int().catch(defaultParallel).parse(fact(run, 'parallel')) - running.length;
  const isUnstarted = ({ id }: Task) => children.some(({ task, status }) => task === id && status === 'pending');
  const ready = edit || paused ? [] : readyIn(list.tasks).filter(isUnstarted).slice(0, Math.max(0, room));
  if (ready.length > 0 && run.driver === 'api' && !host.settings.api)
    throw new Refusal(`More tasks are ready. ${apiIsOff}, then resume this run.`);

  // The ids are on record first, so that no crash leaves a run that its parent does not know of.
  const ids = new Map(ready.map(({ id }) => [id, host.store.reserve()]));
  for (const child of children.filter(({ status }) => status === 'pending')) {
    const id = ids.get(child.with ?? child.task);
    if (id) Object.assign(child, { run: id, status: 'running' });
  }
  const tasks = list.tasks.map(({ id, key, line }) => ({ id, key, line }));
  await commit(open, { type: 'tasksRead', children, states, tasks, notes: list.notes, edit });
  if (edit) return;
  await allFinished(ready.map((task) => startChild(open, phase, list, task, ids.get(task.id), signal)));

  const isBusy = running.length + ready.length > 0;
  const halt = isBusy ? undefined : haltOf(children.filter(({ ticked }) => !ticked));
  if (isBusy || halt) await commit(open, { type: 'scheduled', moves, halt });
  else await inTurn(open, () => completePhase(open, phase, {}, signal), signal);
}

/** A task whose words were changed or removed keeps its row for as long as its run is under way. */
function childrenFor({ tasks }: TaskList, known: Child[], before: Child[] = []): Child[] {
  const done = new Set(tasks.filter(({ state }) => state === 'done').map(({ id }) => id));
  const replaced = known.filter((child) => isUnderWay(child) && !tasks.some(({ key }) => key === child.key));
  const rows = tasks.map(({ id, key, title, state, needs, with: partner }): Child => {
    const row = { task: id, key, title, ticked: state === 'done' || undefined };
    const started = known.find((child) => child.key === key);
    // The list names only unmet needs, and the graph should keep its shape as they are met.
    const met = before.find((child) => child.key === key)?.needs.filter((need) => done.has(need)) ?? [];
    return started
      ? { ...started, ...row }
      : {
          ...row,
          needs: [...new Set([...met, ...needs])],
          with: partner,
          status: state === 'open' ? 'pending' : state,
        };
  });
  return [...rows.filter(({ task, run }) => run || !replaced.some((old) => old.task === task)), ...replaced];
}

/** Ticks may come and go, and so may prose. Any other change is for the user to confirm, by resuming. */
function firstEdit(before: NonNullable<Schedule['tasks']>, { file, tasks }: TaskList): string | undefined {
  const added = tasks.find(({ key }) => !before.some((task) => task.key === key));
  const gone = before.find(({ key }) => !tasks.some((task) => task.key === key));
  if (!added && !gone) return undefined;
  const what = added
    ? `${file}:${added.line}: task ${added.id} was ${gone?.id === added.id ? 'changed' : 'added'}`
    : `${file}:${gone?.line}: task ${gone?.id} was removed`;
  return `${what} in mid-run, so no further task has started. Those under way go on. Resume to go on with the list as it is now.`;
}

/** Nothing is running and nothing can start. Undefined if nobody could change that. */
function haltOf(children: Child[]): Halt | undefined {
  const [paused] = childrenIn({ children }, 'paused');
  if (paused) return { pause: describeChild(paused) };
  const [asking, ...more] = childrenIn({ children }, 'waiting', 'blocked');
  const unread = childrenIn({ children }, 'needs_review');
  const lines = [
    ...(asking ? [`${describeChild(asking)} An answer to this run goes to that one.`] : []),
    ...more.map(describeChild),
    ...unread.map(
      (child) => `${describeChild(child)} It is merged once a person accepts that: gatechart accept ${child.run}.`,
    ),
  ];
  return lines.length > 0 ? { blocked: lines.join('\n') } : undefined;
}

async function startChild(
  open: OpenRun,
  phase: Phase,
  list: TaskList,
  task: Task,
  id: string | undefined,
  signal: AbortSignal,
) {
  const { host, setup, read } = open;
  const run = read();
  const request = requestFor(list, task, { parent: run.id, commit: fact(run, 'commit') === true });
  const own = run.task === setup.workflow.chart.meta?.default_task ? undefined : run.task;
  const child = await startRun(
    host,
    {
      ...request,
      id,
      workflow: phase.children?.workflow ?? '',
      inputs: { ...request.inputs, kind: run.inputs.kind ?? request.inputs.kind, ...phase.children?.inputs },
      task: [request.task, ...(own ? [`For the whole list: ${own}`] : [])].join('\n\n'),
      context: setup.context?.text,
      project: run.project,
      driver: run.driver,
    },
    signal,
  );
  // A cancel that came meanwhile did not find it.
  if (read().ending) await cancelRun(child);
}
