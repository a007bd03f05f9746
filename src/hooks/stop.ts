import type { Workflow } from '../catalog/workflow.ts';
import { findingsOf } from '../engine/findings.ts';
import { idleRounds, maxIdleRounds } from '../engine/guards.ts';
import { type Run, stateOf } from '../engine/run.ts';
import { roleOf } from '../gates/weakening/roles.ts';

/** Stop: holds the ending that a chart reached against the evidence and the files as they are, and gives its reasons. */
export function stop(workflow: Workflow, run: Run, currentTree: string | undefined): void {
  if (run.ending === 'failed') {
    const idle = idleRounds(run) >= maxIdleRounds;
    const cause = idle
      ? `${maxIdleRounds} rounds in a row changed nothing.`
      : `Stopped after ${run.iteration} of ${run.max_iterations} iterations.`;
    run.reasons = [cause, ...findingsOf(run)];
    return;
  }
  const { evidence } = run;
  const hasWritten = workflow.phases.some(({ id, writes }) => writes && stateOf(run, id).visit > 0);
  const isCurrent = evidence !== undefined && evidence.tree === currentTree;
  const unproven = isCurrent ? evidence.reasons : ['The checks have not run on the files as they are now.'];
  const objections = run.objection ? [run.objection] : [];

  const changedCode = isCurrent ? evidence.code_changed : run.change?.files.some((path) => roleOf(path) !== 'doc');
  const holds =
    run.ending === 'verified'
      ? isCurrent && evidence.verdict === 'passed' && run.doubts.length === 0
      : run.ending === 'completed' && !(hasWritten && changedCode);
  if (holds && objections.length === 0) {
    if (hasWritten && run.ending === 'completed') {
      run.reasons = [
        run.change?.files.length ? 'No code changed, so there was nothing to verify.' : 'Nothing was changed.',
      ];
    }
    return;
  }
  run.ending = 'needs_review';
  run.reasons = [...(holds ? [] : [...unproven, ...run.doubts]), ...objections];
  if (run.reasons.length === 0) run.reasons = [`The ${workflow.name} chart does not end verified on this path.`];
}
