import type { Phase, Workflow } from '../catalog/workflow.ts';
import { Refusal } from '../refusal.ts';
import { activePhases, handles, send } from './chart.ts';
import { type Run, stateOf } from './run.ts';

// What a change of mind does to a live run.

export const amendedLate = 'The task was amended after the change was handed in.';

export function assertAmendable({ id, ending, merging, children }: Run): void {
  if (children && !ending)
    throw new Refusal(`Run ${id} works through a list. Edit that, or amend the run of one task.`);
  if (merging) throw new Refusal(`Run ${id} is being merged, so its task cannot change. Cancel it, or let it end.`);
  if (!ending) return;
  throw new Refusal(
    `Run ${id} has ended ${ending}, so its task cannot change. Start a new run with the new task, and follows: "${id}".`,
  );
}

/** Each open phase starts again with a new brief, and a change that was handed in goes back to its author. */
export function amend(workflow: Workflow, run: Run, text: string): void {
  assertAmendable(run);
  run.task += `\n\nAmended, which holds where the two differ: ${text}`;
  run.amendments.push(text);
  // The round that this may cost is not the agent's doing, and nothing that was settled for the old task stands.
  run.max_iterations++;
  Object.assign(run, { amended: true, review: undefined, findings_sent: undefined });
  if (run.round) run.round.idle = 0;
  for (const phase of activePhases(workflow, run).filter(({ kind }) => kind !== 'confirm')) {
    if (run.question?.phase_id === phase.id) run.question = undefined;
    const reopened = { status: 'in_progress', visit: ++run.clock, brief: undefined, reason: undefined };
    Object.assign(stateOf(run, phase.id), reopened);
  }
  const judge = activePhases(workflow, run).find((phase) => mustGoBack(workflow, run, phase));
  if (!judge) return;
  run.objection = amendedLate;
  send(workflow, run, judge, 'objected');
}

/** Whether the change is for an older task, and the chart has a way back from this phase. */
export const mustGoBack = (workflow: Workflow, run: Run, phase: Phase) =>
  run.amended === true && run.change !== undefined && !phase.writes && handles(workflow, run, phase, 'objected');
