import type { ChartEvent } from '../catalog/chart.ts';
import type { Phase } from '../catalog/workflow.ts';
import { markSeen, outputKey } from '../engine/brief.ts';
import { Findings } from '../engine/findings.ts';
import { handles, send } from '../engine/router.ts';
import { isLive, note, type Output, type Run, stateOf, statusOf } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { fire } from '../hooks/fire.ts';
import { stop } from '../hooks/stop.ts';
import { taskCompleted } from '../hooks/task-completed.ts';
import { teammateIdle } from '../hooks/teammate-idle.ts';
import { Refusal } from '../refusal.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { ToolContext } from '../tools/tool.ts';
import { clip } from '../wording.ts';
import { adopt, type Observation, observe, unseenFiles } from './observation.ts';

/** Completes a phase and moves the chart on, or returns why not. The caller holds the run's turn. */
export async function completePhase(context: ToolContext, output: Output): Promise<string | undefined> {
  const { open, phase, signal } = context;
  const { workflow } = open.setup;
  const objection =
    phase.kind === 'confirm'
      ? undefined
      : ((await taskCompleted(context, output)) ?? (await teammateIdle(context, output)));
  // A gate has nobody to put things right, so what is held against it goes to the chart.
  if (objection && phase.kind === 'agent') return objection;

  const seen = await observe(context);
  const advance = (run: Run, against: string | undefined) => {
    const isStale = isVoided(run, phase, seen);
    accept(run, phase, output, seen);
    run.objection = against ?? run.objection;
    const wanted: ChartEvent = isStale ? 'changed' : against ? 'objected' : 'completed';
    const isHandled = handles(workflow, run, phase, wanted);
    send(workflow, run, phase, isHandled ? wanted : 'completed');
    if (isStale && (!isHandled || run.ending)) {
      run.doubts.push(`Files changed during ${phase.id}, after they were handed in.`);
    }
  };

  // Stop hooks must hear of an ending before it is recorded, so the move is first made on a copy.
  const preview = open.read();
  advance(preview, objection);
  const payload = {
    status: preview.ending,
    evidence: preview.evidence,
    stop_hook_active: preview.stop_objected === true,
  };
  const stopHooks =
    preview.ending && preview.ending !== 'failed' ? await fire(open, { event: 'Stop', payload }, signal) : undefined;
  const tree = stopHooks ? await open.snapshots.take() : seen?.tree;
  const unseen = tree && preview.ending === 'completed' ? await unseenFiles(open, tree) : [];
  const suspectDiff = preview.ending && (await suspectHunks(open, preview));

  await open.update(
    (run) => {
      assertOpen(run, phase);
      advance(run, objection ?? stopHooks?.objection);
      if (stopHooks?.objection) run.stop_objected = true;
      if (!run.ending) return;
      stop(workflow, run, { tree, unseen });
      run.suspect_diff = suspectDiff;
    },
    { event: 'output', phase: phase.id, output },
  );
  return undefined;
}

/** Whether files changed under a phase that was only to judge them. What a failing gate's own checks rewrote is moot. */
function isVoided(run: Run, phase: Phase, seen: Observation | undefined): boolean {
  if (!seen || phase.writes || !run.change) return false;
  if (phase.kind !== 'gate') return seen.tree !== run.tree;
  return seen.tree !== run.evidence?.tree || (seen.tree !== run.tree && run.evidence.verdict === 'passed');
}

function accept(run: Run, phase: Phase, output: Output, seen: Observation | undefined): void {
  const state = stateOf(run, phase.id);
  if (phase.review) run.review = { tree: run.tree, approved: output.verdict === 'approved' };
  const remarks = output.verdict === 'approved' ? (Findings.safeParse(output.findings).data ?? []) : [];
  note(run, ...remarks.map(({ file, line, message }) => `Review remark, ${file}:${line}: ${message}`));
  if (seen) adopt(run, phase, seen);
  // What an agent says on being sent back adds to its account of the change, and does not replace it.
  const said = phase.writes ? [state.output?.summary, output.summary].filter(Boolean).join('\n') : '';
  Object.assign(state, {
    status: 'completed',
    output: said ? { ...output, summary: said } : output,
    at: new Date().toISOString(),
    brief: undefined,
  });
  markSeen(run, phase, outputKey(phase.id, state.visit));
}

export function assertOpen(run: Run, phase: Phase): void {
  if (!isLive(run) || stateOf(run, phase.id).status !== 'in_progress') {
    throw new Refusal(
      `The run became ${statusOf(run)} before ${phase.id} could complete. Call status {run: "${run.id}"}.`,
    );
  }
}

async function suspectHunks(open: OpenRun, { base, evidence, id }: Run): Promise<string | undefined> {
  if (!base || !evidence?.suspect_files.length) return undefined;
  const diff = await open.snapshots.diff(base, evidence.tree, evidence.suspect_files);
  return clip(diff, 4000, `${runUri(id)}/diff`) || undefined;
}
