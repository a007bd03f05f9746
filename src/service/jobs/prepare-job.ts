import type { Phase } from '../../catalog/workflow.ts';
import { completePhase } from '../../dispatch/completion.ts';
import { lookAtFiles } from '../../dispatch/observation.ts';
import { openWithBrief } from '../../engine/brief.ts';
import { outputsOf } from '../../engine/facts.ts';
import { note, stateOf } from '../../engine/run.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { listedFiles } from '../../wording.ts';
import { gatherMaterial } from './material.ts';
import { awaitBaseline } from './starting-point.ts';

/** What the server does on entering a phase. Either that completes the phase, or it opens with a brief for its agent. */
export async function preparePhase(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<void> {
  const { visit } = stateOf(open.read(), phase.id);
  const complete = () =>
    open.inTurn(() => {
      signal.throwIfAborted();
      return completePhase({ open, place: open.place, phase, signal }, {});
    }, signal);

  if (phase.writes || phase.kind === 'gate') await awaitBaseline(open, signal);
  if (phase.writes) await noticeEarlyChanges(open, phase);

  let objection: string | undefined;
  const needsAgent = phase.kind === 'gate' ? (await runGate(open, phase, signal)).needsDiagnosis : !phase.automatic;
  if (!needsAgent) {
    objection = await complete();
    if (!objection) return;
  }
  const material = await gatherMaterial(open, phase);
  await open.update((run) => {
    const state = stateOf(run, phase.id);
    if (state.visit !== visit || state.status !== 'in_progress') return;
    state.objection = objection;
    openWithBrief(open.setup, run, phase, material);
  });
}

async function runGate(open: OpenRun, phase: Phase, signal: AbortSignal) {
  const evidence = await open.withGate((gate) => gate.judge({ epoch: open.read().epoch }, signal), signal);
  const { tree, verdict, reasons } = evidence;
  const checks = evidence.checks.map(({ name, outcome, exit_code, log }) => ({ name, outcome, exit_code, log }));
  const { driver } = await open.update(
    (run) => {
      signal.throwIfAborted();
      run.evidence = evidence;
    },
    { event: 'gate', phase: phase.id, tree, verdict, reasons, checks },
  );
  return { needsDiagnosis: driver === 'api' && phase.agent !== undefined && verdict === 'failed' };
}

/** Reports what changed while agents were only to read. It stays in the diff, and goes before the gate. */
async function noticeEarlyChanges(open: OpenRun, phase: Phase): Promise<void> {
  const run = open.read();
  if (run.change || run.epoch > 0 || outputsOf(run).length === 0) return;
  const moved = (await lookAtFiles(open))?.moved ?? [];
  if (moved.length === 0) return;
  await open.update((latest) =>
    note(latest, `Changed during the read-only phases before ${phase.id}: ${listedFiles(moved)}.`),
  );
}
