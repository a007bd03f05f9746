import type { Workflow } from '../catalog/workflow.ts';
import type { Evidence } from '../gates/evidence.ts';
import { Refusal } from '../refusal.ts';
import { listed } from '../wording.ts';
import type { Happening } from './advance.ts';
import {
  blockedPhases,
  type Child,
  note,
  type Run,
  type Schedule,
  type Status,
  stateOf,
  statusOf,
  type Usage,
} from './run.ts';

// A phase whose work is other runs, one for each task of a list. Each child tells its parent when its status moves,
// and that makes the parent's job due, so no process has to stay and watch.

/** What a parent keeps of a child's run. */
export interface ChildState {
  run: string;
  status: Status;
  reason?: string;
  usage?: Usage;
}

export type ChildEvent =
  /** With no child, it only has the parent look again. */
  | { type: 'childMoved'; child?: () => ChildState; afterCrash?: boolean }
  | { type: 'childMerged'; evidence?: Evidence; notes: string[] }
  | {
      type: 'tasksRead';
      children: Child[];
      states: ChildState[];
      tasks: Schedule['tasks'];
      notes: string[];
      edit?: string;
    }
  /** `moves` is how many the job had heard of as it began. */
  | { type: 'scheduled'; moves: number; halt?: Halt };

/** Why a list that is not finished cannot go on by itself. */
export type Halt = { pause: string } | { blocked: string };

export const childrenPhase = ({ phases }: Workflow, run: Run) =>
  phases.find(({ id, children }) => children && /in_progress|blocked/.test(stateOf(run, id).status));

export const isScheduleDue = ({ schedule }: Run) => schedule !== undefined && schedule.moves > schedule.seen;

export const childrenIn = ({ children = [] }: Pick<Run, 'children'>, ...statuses: Child['status'][]) =>
  children.filter((child) => child.with === undefined && statuses.includes(child.status));

/** Each of a parent's children has its own row in `usage`. */
export const usageKey = ({ task, run }: Child) => `${task} (${run})`;

export function whyStopped(run: Run): string | undefined {
  const [blocked] = blockedPhases(run);
  return run.ending ? run.reasons[0] : (run.pause ?? blocked?.reason ?? run.question?.message);
}

export function applyChildEvent(workflow: Workflow, run: Run, event: ChildEvent): Happening | undefined {
  if (event.type === 'childMerged') {
    run.evidence = event.evidence ?? run.evidence;
    return void note(run, ...event.notes);
  }
  const [phase, before, { schedule }] = [childrenPhase(workflow, run), structuredClone(run.children), run];
  if (event.type === 'childMoved') {
    if (event.child) record(run, event.child());
    if (phase && schedule) {
      schedule.moves++;
      Object.assign(stateOf(run, phase.id), { status: 'in_progress', reason: undefined });
    }
  } else if (!phase || !schedule) throw new Refusal(`Run ${run.id} is ${statusOf(run)}, so it starts no task.`);
  else if (event.type === 'tasksRead') {
    Object.assign(run, { children: event.children, pause: event.edit ?? run.pause });
    schedule.tasks = event.tasks;
    for (const state of event.states) record(run, state);
    note(run, ...event.notes);
  } else {
    schedule.seen = event.moves;
    const halt = isScheduleDue(run) ? undefined : event.halt;
    if (halt && 'pause' in halt) run.pause = halt.pause;
    else if (halt) Object.assign(stateOf(run, phase.id), { status: 'blocked', reason: halt.blocked });
  }
  const moved = (run.children ?? []).flatMap(({ task, run: id, status }) =>
    id && before?.find((each) => each.task === task && each.run === id)?.status !== status
      ? { task, run: id, status }
      : [],
  );
  return moved.length > 0 ? { event: 'children', phase: phase?.id, moved } : undefined;
}

function record(run: Run, { usage, ...state }: ChildState): void {
  for (const child of run.children?.filter((each) => each.run === state.run) ?? []) {
    Object.assign(child, state);
    if (usage && child.with === undefined) run.usage[usageKey(child)] = usage;
  }
}

export function describeChild({ task, run, status, reason }: Child): string {
  return `${task} is ${status}${run ? `, in run ${run}` : ''}${reason ? `: ${reason}` : '.'}`;
}

/** What stands between a parent and its list being done. */
export function unfinishedTasks({ children = [] }: Run): string[] {
  const left = children.filter(({ ticked, status }) => !ticked && status !== 'skipped' && status !== 'deferred');
  const unstarted = left.flatMap(({ task, run }) => (run ? [] : task));
  return [
    ...left.filter((child) => child.run).map((child) => `Not ticked: ${describeChild(child)}`),
    ...(unstarted.length > 0
      ? [`Not started, since they wait for a task that is not done: ${listed(unstarted, 20)}.`]
      : []),
  ];
}

/** A run that only had children is as good as they are. */
export function endingFromChildren(run: Run): Pick<Run, 'ending' | 'reasons' | 'findings'> {
  const accepted = childrenIn(run, 'accepted');
  if (accepted.length > 0) return { ending: 'accepted', reasons: accepted.map(describeChild), findings: [] };
  if (childrenIn(run, 'verified').length > 0) return { ending: run.ending, reasons: [] };
  const hasRun = run.children?.some((child) => child.run);
  return { ending: 'completed', reasons: [hasRun ? 'Only documents changed.' : 'No task was left to do.'] };
}

/** The call to make now, if it is about a child or a parent. */
export function nextForChildren(run: Run): string | undefined {
  const status = statusOf(run);
  if (run.listed?.parent && run.ending && status !== 'needs_review') {
    return `Go on with the list: call status {run: "${run.listed.parent}"}.`;
  }
  const running = childrenIn(run, 'running').map((child) => `"${child.run}"`);
  if (status !== 'running' || run.driver !== 'client' || running.length === 0) return undefined;
  return `Each task is a run of its own. For each of ${running.join(', ')}, call status with that run and wait: 40, and follow it until it stops; subagents may do them at once. Then call status {run: "${run.id}"}.`;
}
