import {
  type AnyMachineSnapshot,
  type AnyStateMachine,
  assign,
  createMachine,
  initialTransition,
  transition,
} from 'xstate';
import { type ChartEvent, Ending, type StateConfig } from '../catalog/chart.ts';
import type { Phase, Workflow } from '../catalog/workflow.ts';
import { mapValues, oncePerObject } from '../collections.ts';
import { listedFiles } from '../wording.ts';
import { actions, guards } from './guards.ts';
import { kindOf, meaningsOf } from './outputs.ts';
import { ask, type Run, stateOf } from './run.ts';

// The chart is the only router. Its context is the caller's own copy of the run, which guards read and actions change.
// It uses no XState actors, because restoring one repeats its promises and loses its timers.

const machineOf = oncePerObject(compile);

/** Enters the chart's initial state. */
export function begin(workflow: Workflow, run: Run): void {
  follow(workflow, run, initialTransition(machineOf(workflow), run)[0]);
}

export function handles(workflow: Workflow, run: Run, phase: Phase, event: ChartEvent): boolean {
  return snapshotOf(workflow, run).can({ type: eventType(phase.id, event) });
}

/** Moves the run to wherever the chart says that this event leads. */
export function send(workflow: Workflow, run: Run, phase: Phase, event: ChartEvent): void {
  const [next] = transition(machineOf(workflow), snapshotOf(workflow, run), { type: eventType(phase.id, event) });
  follow(workflow, run, next);
}

/** The phases that the run is in, whether open, being prepared or blocked. */
export function activePhases(workflow: Workflow, run: Run): Phase[] {
  if (run.ending) return [];
  return workflow.phases.filter(({ id }) => ['in_progress', 'blocked'].includes(stateOf(run, id).status));
}

/** Whether all that the run waits for is a verdict. */
export function isOnlyJudging(workflow: Workflow, run: Run): boolean {
  const active = activePhases(workflow, run);
  return active.length > 0 && active.every(({ kind }) => kind === 'gate');
}

export function phaseOf({ name, phases }: Workflow, id: string): Phase {
  const phase = phases.find((each) => each.id === id);
  if (!phase) throw new Error(`${name} has no phase ${id}.`);
  return phase;
}

export function hasWritten(workflow: Workflow, run: Run): boolean {
  return run.judging === true || workflow.phases.some(({ id, writes }) => writes && stateOf(run, id).visit > 0);
}

export function endRun(run: Run, ending: NonNullable<Run['ending']>): void {
  Object.assign(run, { ending, question: undefined, pause: undefined });
  for (const state of Object.values(run.phases)) {
    if (state.status !== 'completed') Object.assign(state, { status: 'skipped', brief: undefined });
  }
}

/** Parallel regions all hear every event, so each phase's `completed` gets a name of its own. */
function eventType(phaseId: string, event: string): string {
  return event === 'completed' ? `${phaseId}:completed` : event;
}

function snapshotOf(workflow: Workflow, run: Run): AnyMachineSnapshot {
  return machineOf(workflow).resolveState({ value: run.state, context: { run } });
}

function compile(workflow: Workflow): AnyStateMachine {
  type Context = { context: { run: Run } };
  // Only `assign` takes effect in the middle of a transition, where the next guard must see what an action did.
  const effect = (apply: (run: Run, params: unknown) => void) =>
    assign(({ context }: Context, params: unknown) => {
      apply(context.run, params);
      return context;
    });

  const withPhases = (states: Record<string, StateConfig> = {}): Record<string, object> =>
    mapValues(states, (state, key) => {
      const phase = state.meta && workflow.phases.find(({ id }) => id === key);
      if (!phase) return { ...state, states: withPhases(state.states) };
      const on = Object.entries(state.on ?? {}).map(([event, targets]) => [eventType(key, event), targets]);
      return { ...state, on: Object.fromEntries(on), entry: effect((run) => enter(workflow, run, phase)) };
    });

  const condition = (apply: (run: Run, params: unknown) => boolean) => {
    return ({ context }: Context, params: unknown) => apply(context.run, params);
  };
  const { id, initial, states } = workflow.chart;
  return createMachine(
    {
      id,
      initial,
      states: withPhases(states),
      context: ({ input }: { input: Run }) => ({ run: input }),
      options: { maxIterations: 1000 },
    },
    {
      guards: mapValues(guards, (guard) => condition(guard.apply)),
      actions: mapValues(actions, (action) => effect(action.apply)),
    },
  );
}

const runsChecks = ({ kind, clean, tools }: Phase) =>
  kind === 'gate' || clean.length > 0 || tools.includes('run_checks');

/** Marks a phase as entered. Phases passed over on the way are skipped, and those after it are due again. */
function enter(workflow: Workflow, run: Run, phase: Phase): void {
  const at = run.updated_at;
  const position = workflow.phases.indexOf(phase);
  for (const [index, other] of workflow.phases.entries()) {
    const state = stateOf(run, other.id);
    if (phase.region && other.region && phase.region !== other.region) continue;
    if (index < position && state.status === 'pending') state.status = 'skipped';
    if (index > position) Object.assign(state, { status: 'pending', brief: undefined });
  }
  Object.assign(stateOf(run, phase.id), {
    status: 'in_progress',
    visit: ++run.clock,
    at,
    started_at: at,
    brief: undefined,
  });
  if (phase.kind === 'gate' || (phase.writes && workflow.phases.some(runsChecks))) {
    run.kind = kindOf(run);
    actions.startBaseline?.apply(run, {});
  }
  if (phase.children) run.schedule = { moves: 1, seen: 0 };
  if (phase.review && run.tree && !run.read_only && run.hints?.tree !== run.tree)
    run.hints = { tree: run.tree, found: [], done: false };
}

/** Brings the run's phases and its question in line with where the chart now is. */
function follow(workflow: Workflow, run: Run, snapshot: AnyMachineSnapshot): void {
  run.state = snapshot.value;
  if (snapshot.status === 'done') endRun(run, Ending.parse(snapshot.value));
  // A review that was not repeated, because it had already seen these files, still stands.
  for (const state of workflow.phases.filter(({ review }) => review).map(({ id }) => stateOf(run, id))) {
    if (state.status === 'skipped' && state.visit > 0 && run.review?.tree === run.tree) state.status = 'completed';
  }
  if (run.ending) return;
  for (const phase of activePhases(workflow, run)) {
    const value = phase.path.reduceRight<object | string | undefined>(
      (inner, key) => (inner ? { [key]: inner } : key),
      undefined,
    );
    if (!snapshot.matches(value)) Object.assign(stateOf(run, phase.id), { status: 'skipped', brief: undefined });
  }
  const active = activePhases(workflow, run);
  if (active.length === 0) {
    run.pause = `The ${workflow.name} chart is stuck in ${JSON.stringify(run.state)}, where there is no phase and no guard holds. Cancel the run and mend the chart.`;
  }
  if (!active.some(({ id }) => id === run.question?.phase_id)) run.question = undefined;
  const confirmation = active.find(({ kind }) => kind === 'confirm');
  if (confirmation && !run.question) {
    ask(run, { phase_id: confirmation.id, type: 'confirm', message: confirmationText(run, confirmation) });
  }
}

function confirmationText(run: Run, phase: Phase): string {
  const { steps = [], summary } = meaningsOf(run);
  const written = run.change?.files.length ? [summary ?? [], `In ${listedFiles(run.change.files)}.`].flat() : [];
  return [phase.instructions, ...written, ...steps.map((step, index) => `${index + 1}. ${step}`)].join('\n');
}

/** A phase's tools in this run. A read-only run neither edits nor runs the project's checks, whatever its chart says. */
export function toolsOf(run: Run, phase: Phase): string[] {
  if (!run.read_only) return phase.tools;
  return phase.writes ? ['read_files', 'search', 'submit'] : phase.tools.filter((tool) => tool !== 'run_checks');
}

/** Whether a run of this workflow may edit the project or run its checks, until its chart says otherwise. */
export function canEdit({ phases }: Workflow): boolean {
  return phases.some(({ writes, kind }) => writes || kind === 'gate' || kind === 'children');
}

export function needsSnapshots(workflow: Workflow): boolean {
  return canEdit(workflow) || workflow.chart.meta?.report_file !== undefined;
}
