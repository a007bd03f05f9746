import type { ChartEvent } from '../catalog/chart.ts';
import { meaningOf } from '../catalog/meanings.ts';
import type { Phase, Workflow } from '../catalog/workflow.ts';
import type { Evidence } from '../gates/evidence.ts';
import { Refusal } from '../refusal.ts';
import { listedFiles } from '../wording.ts';
import { amendedLate, mustGoBack } from './amendments.ts';
import { markSeen, outputKey } from './brief.ts';
import { handles, phaseOf, send } from './chart.ts';
import { type FinalFiles, holdToEvidence } from './ending.ts';
import { outOfScope } from './outputs.ts';
import { isLive, note, type Output, type Run, stateOf, statusOf } from './run.ts';

// What handing in does to a run: the phase's output is kept, and the chart moves on.

/** The project's files at one moment, whoever changed them. */
export interface Observation {
  tree: string;
  change: NonNullable<Run['change']>;
  /** What differs from the tree as last handed in. */
  moved: string[];
}

export interface Completed {
  type: 'completed';
  phase: string;
  output: Output;
  files?: Observation;
  /** A review that the client's hook saw a subagent hand in. */
  independent?: boolean;
  /** What a hook holds against a gate, which has no agent to put it right. */
  objection?: string;
  /** Given if this ends the run: the last look at the files, and what the Stop hooks said. */
  final?: FinalFiles & { objection?: string; suspectDiff?: string; notes: string[] };
}

export interface Widened {
  type: 'widened';
  phase: string;
  need_files: string[];
  reason: string;
  files?: Observation;
}

export function complete(workflow: Workflow, run: Run, { output, files, final, ...event }: Completed): void {
  const phase = openPhase(workflow, run, event.phase);
  const objection = event.objection ?? final?.objection ?? (mustGoBack(workflow, run, phase) ? amendedLate : undefined);
  const isStale = haveFilesMoved(run, phase, files);
  keepOutput(run, phase, output, event.independent);
  if (files) adopt(workflow, run, phase, files);
  run.objection = objection ?? run.objection;
  if (final?.objection) run.stop_objected = true;

  if (run.checkout) run.handed_in = { phase: phase.id, state: run.state };

  const wanted: ChartEvent = isStale ? 'changed' : objection ? 'objected' : 'completed';
  const isHandled = handles(workflow, run, phase, wanted);
  send(workflow, run, phase, isHandled ? wanted : 'completed');
  if (isStale && (!isHandled || run.ending))
    run.doubts.push(`Files changed during ${phase.id}, after they were handed in.`);
  if (!run.ending) return;

  holdToEvidence(workflow, run, final ?? { tree: files?.tree });
  run.suspect_diff = final?.suspectDiff;
  note(run, ...(final?.notes ?? []));
}

/** The way back to whoever set the editable files. */
export function widen(workflow: Workflow, run: Run, { need_files, reason, files, ...event }: Widened): void {
  const phase = openPhase(workflow, run, event.phase);
  if (!handles(workflow, run, phase, 'widen') || run.file_requests.length >= run.max_iterations) {
    throw new Refusal(`${phase.id} cannot ask for more files now. Finish without need_files, or submit as blocked.`);
  }
  if (files) adopt(workflow, run, phase, files);
  run.file_requests.push(`${phase.agent} asks to edit ${need_files.join(', ')}: ${reason}`.slice(0, 2000));
  send(workflow, run, phase, 'widen');
  if (run.ending) holdToEvidence(workflow, run, { tree: files?.tree, unseen: run.touched_files });
}

/** What the journal keeps of a gate. */
export function gateEntry(phase: string | undefined, { tree, verdict, reasons, checks }: Evidence) {
  const results = checks.map(({ name, outcome, exit_code, log }) => ({ name, outcome, exit_code, log }));
  return { event: 'gate', phase, tree, verdict, reasons, checks: results };
}

function openPhase(workflow: Workflow, run: Run, id: string): Phase {
  if (isLive(run) && stateOf(run, id).status === 'in_progress') return phaseOf(workflow, id);
  throw new Refusal(`The run became ${statusOf(run)} before ${id} could complete. Call status {run: "${run.id}"}.`);
}

/**
 * Whether files changed under a phase that was only to judge them. If the gate's own checks rewrote some and then
 * failed, that does not count: the change goes back to its author either way.
 */
function haveFilesMoved(run: Run, phase: Phase, files: Observation | undefined): boolean {
  if (!files || phase.writes || phase.children || !run.change) return false;
  if (phase.kind !== 'gate') return files.tree !== run.tree;
  return files.tree !== run.evidence?.tree || (files.tree !== run.tree && run.evidence.verdict === 'passed');
}

function keepOutput(run: Run, phase: Phase, output: Output, independent?: boolean): void {
  const state = stateOf(run, phase.id);
  const { verdict, findings = [], summary } = meaningOf(output);
  if (phase.review) run.review = { tree: run.tree, approved: verdict === 'approved', independent };
  const remarks = verdict === 'approved' ? findings : [];
  note(run, ...remarks.map(({ file, line, message }) => `Review remark, ${file}:${line}: ${message}`));
  // What an agent says on being sent back adds to its account of the change, and does not replace it.
  const said = phase.writes ? [...new Set([meaningOf(state.output).summary, summary])].filter(Boolean).join('\n') : '';
  Object.assign(state, {
    status: 'completed',
    output: said ? { ...output, summary: said } : output,
    at: run.updated_at,
    brief: undefined,
  });
  markSeen(run, phase, outputKey(phase.id, state.visit));
}

function adopt({ chart }: Workflow, run: Run, phase: Phase, { tree, change, moved }: Observation): void {
  Object.assign(run, { tree, change });
  if (!phase.writes && !chart.meta?.judge && !phase.children && moved.length > 0)
    note(run, `Changed during ${phase.id}, a read-only phase: ${listedFiles(moved)}.`);
  const outside = phase.writes ? outOfScope(run, moved) : [];
  if (outside.length > 0) {
    note(run, `Changed outside the editable files, but not by this run's tools: ${listedFiles(outside)}.`);
  }
}
