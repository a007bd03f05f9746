import type { Workflow } from '../catalog/workflow.ts';
import type { Evidence, Finding } from '../gates/evidence.ts';
import { listedFiles } from '../wording.ts';
import type { Happening } from './advance.ts';
import { handles, phaseOf, send } from './chart.ts';
import { gateEntry, type Observation } from './completion.ts';
import { holdToEvidence } from './ending.ts';
import { accept, findingsOf } from './findings.ts';
import { feedbackOn } from './outputs.ts';
import { isSound, note, type Run } from './run.ts';

// An isolated run ends well only once its change is in the project. Until then that ending waits in `merging`.

export type MergeEvent =
  /** The checkout now holds the project's files as of `origin`, with the run's change merged into them. */
  | { type: 'caughtUp'; origin: string; conflicts: string[]; overlaps: boolean }
  | { type: 'mergeJudged'; files: Observation; evidence?: Evidence; objection?: string }
  | { type: 'checkoutKept'; unseen: string[] }
  | { type: 'merged' };

/** Every event passes through here, so none can end a run well while its change is only in a checkout. */
export function awaitMerge(run: Run): void {
  if (run.ending) run.merging = undefined;
  if (!run.checkout || !run.ending || !isSound(run)) return;
  run.merging = { ending: run.ending, tree: run.tree ?? run.base, conflicts: [], overlaps: false };
  run.ending = undefined;
  // They are for a review that is over, and the checkout that they need is about to go.
  if (run.hints) run.hints.done = true;
}

export function applyMergeEvent(workflow: Workflow, run: Run, event: MergeEvent): Happening | undefined {
  const { merging } = run;
  if (event.type === 'checkoutKept') {
    run.kept_checkout = true;
    const message = `Ignored files are not merged, so the project will lack the change to ${listedFiles(event.unseen)}. The checkout stays in ${run.checkout}.`;
    if (!merging) return void note(run, message);
    run.doubts.push(message);
    Object.assign(run, { ending: run.state === 'completed' ? 'completed' : 'verified', merging: undefined });
    return void holdToEvidence(workflow, run, {
      tree: run.tree,
      inherited: run.findings?.filter((finding) => finding.run),
    });
  }
  if (!merging) return;
  if (event.type === 'merged') {
    Object.assign(run, { ending: merging.ending, merging: undefined, checkout: undefined, pause: undefined });
    return { event: 'merge' };
  }
  if (event.type === 'caughtUp') {
    const { origin, conflicts, overlaps } = event;
    Object.assign(run, { origin, base: origin, tree: undefined, change: undefined });
    run.merging = { ending: merging.ending, conflicts, overlaps: overlaps || merging.overlaps };
    run.first_base ??= origin;
    if (run.baseline !== 'unneeded') run.baseline = 'pending';
    run.epoch++;
    return { event: 'catch-up', conflicts };
  }
  const { files, evidence = run.evidence, objection } = event;
  Object.assign(run, { tree: files.tree, change: files.change, evidence, merging: undefined });
  const accepted = findingsOf({ ...run, ending: merging.ending });
  // These ids go by position, so they would fit whatever is held against the run next.
  for (const each of run.acceptances) each.accepted = each.accepted.filter((id) => !id.startsWith(`${run.id}-`));
  const isBroken = event.evidence?.verdict === 'failed';
  if (objection || isBroken) sendBack(workflow, run, objection ?? brokenByMerge);
  else holdAgain(workflow, run, merging, accepted);
  return event.evidence && gateEntry(run.handed_in?.phase, event.evidence);
}

const brokenByMerge =
  'The project changed while you worked. Its changes are now in your files, and with them a check fails that did not.';

/** Returns to the state from which the chart ended, and takes the way out that a hook's objection would. */
function sendBack(workflow: Workflow, run: Run, objection: string): void {
  const { state, phase: id } = run.handed_in ?? {};
  const phase = id === undefined ? undefined : phaseOf(workflow, id);
  Object.assign(run, { objection, reasons: [], findings: undefined });
  if (state && phase && handles(workflow, { ...run, state }, phase, 'objected')) {
    run.state = state;
    send(workflow, run, phase, 'objected');
    if (!run.ending) return;
  }
  // No acceptance could make this mergeable.
  Object.assign(run, { ending: 'failed', reasons: feedbackOn(run) });
}

/** Holds the ending against the merged tree. What a person accepted still stands if the run's own files are the same. */
function holdAgain(
  workflow: Workflow,
  run: Run,
  { ending, overlaps }: NonNullable<Run['merging']>,
  accepted: ReturnType<typeof findingsOf>,
): void {
  run.ending = run.state === 'completed' ? 'completed' : 'verified';
  holdToEvidence(workflow, run, { tree: run.tree, inherited: accepted.filter((finding) => finding.run) });
  if (ending !== 'accepted') return;
  if (run.ending === 'verified' || run.ending === 'completed')
    Object.assign(run, { ending, findings: [], reasons: [] });
  const earlier = ({ rule, file, message }: Finding) =>
    accepted.find((each) => each.rule === rule && each.file === file && each.message === message)?.accepted;
  for (const finding of overlaps ? [] : findingsOf(run)) {
    const acceptance = finding.accepted ? undefined : earlier(finding);
    if (acceptance) accept(run, { ...acceptance, accepted: [finding.id], declined: [] });
  }
  if (!isSound(run))
    note(run, 'The project changed before the merge, and the merged files have findings of their own.');
}
