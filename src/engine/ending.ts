import type { Workflow } from '../catalog/workflow.ts';
import type { Finding } from '../gates/evidence.ts';
import { listed } from '../wording.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { amendedLate } from './amendments.ts';
import { hasWritten } from './chart.ts';
import { endingFromChildren, unfinishedTasks } from './children.ts';
import { accept, findingsFrom } from './findings.ts';
import { idleRounds, maxIdleRounds } from './guards.ts';
import { feedbackOn, meaningsOf } from './outputs.ts';
import { type Acceptance, hasBaseline, type Run } from './run.ts';

/** The project's files as a run ends. */
export interface FinalFiles {
  tree?: string;
  /** Ignored files that the run wrote, which no snapshot shows. */
  unseen?: string[];
  /** From earlier runs: their findings that are still open, and what people accepted. */
  inherited?: Finding[];
  acceptances?: Acceptance[];
}

/** Holds the ending that a chart reached against the evidence and the files as they are, and gives its reasons. */
export function holdToEvidence(workflow: Workflow, run: Run, files: FinalFiles): void {
  if (run.ending === 'failed') {
    const cause =
      idleRounds(run) >= maxIdleRounds
        ? `${maxIdleRounds} rounds in a row changed nothing.`
        : `Stopped after ${run.iteration} of ${run.max_iterations} iterations.`;
    run.reasons = workflow.chart.meta?.judge ? (run.evidence?.reasons ?? []) : [cause, ...feedbackOn(run)];
    return;
  }
  const wrote = hasWritten(workflow, run);
  if (run.children && !wrote) {
    const open = [...unfinishedTasks(run), ...(run.objection ? [run.objection] : [])];
    if (open.length > 0 || run.ending === 'needs_review')
      needReview(run, open.length > 0 ? open : [notOnThisPath(workflow)], []);
    else Object.assign(run, endingFromChildren(run));
    return;
  }
  const against = [
    ...unfinishedTasks(run),
    ...(run.ending === 'completed' ? againstCompleted(run, files, wrote) : againstVerified(run, files)),
    ...(wrote || run.ending !== 'completed' ? run.doubts : []),
    ...(run.objection ? [run.objection] : run.amended && wrote ? [amendedLate] : []),
  ];
  const inherited = (run.ending === 'completed' ? undefined : files.inherited) ?? [];
  if (against.length + inherited.length > 0 || run.ending === 'needs_review') {
    const isUnexplained = against.length === 0 && run.ending === 'needs_review';
    const reasons = isUnexplained ? [notOnThisPath(workflow)] : against;
    needReview(run, reasons, inherited, files.acceptances);
  } else if (wrote && run.ending === 'completed' && !meaningsOf(run).task_list) {
    run.reasons = [
      run.change?.files.length
        ? 'Only comments or documentation changed, and verified is for code.'
        : 'Nothing was changed.',
    ];
  }
}

const notOnThisPath = ({ name }: Workflow) => `The ${name} chart does not end verified on this path.`;
const stoppedEarly = 'The gate stopped at that failure, so it has not looked at whether the change weakens any test.';

function needReview(run: Run, reasons: string[], inherited: Finding[], acceptances: Acceptance[] = []): void {
  // Whoever accepts a failure must not take the rest of the change for judged.
  const unjudged = run.evidence?.verdict === 'failed' ? [stoppedEarly] : [];
  const own = findingsFrom(run, [...reasons, ...unjudged]).map(
    (plain) => run.evidence?.findings.find(({ message }) => message === plain.message) ?? plain,
  );
  const findings = [...own, ...inherited.filter(({ id }) => !own.some((finding) => finding.id === id))];
  const { untested } = meaningsOf(run);
  const excuse = untested ? [`The agent says that no test can show the change: ${untested}`] : [];
  Object.assign(run, {
    ending: 'needs_review',
    findings,
    reasons: [...findings.map(({ message }) => message), ...excuse],
  });
  accept(run, ...acceptances.filter(({ accepted }) => findings.some(({ id }) => accepted.includes(id))));
}

function againstVerified(run: Run, { tree }: FinalFiles): string[] {
  const { evidence, baseline } = run;
  if (!evidence || evidence.tree !== tree) return ['The checks have not run on the files as they are now.'];
  if (evidence.verdict !== 'passed') return evidence.reasons.length > 0 ? evidence.reasons : ['The gate did not pass.'];
  const isAsBaselineLeftIt = typeof baseline === 'object' && !hasBaseline(run) && baseline.tree === tree;
  return isAsBaselineLeftIt && !run.judging
    ? ['Nothing changed after the baseline, whose own checks may have made this change.']
    : [];
}

/** `completed` says that no code changed. Under the api driver, a run that never wrote cannot have changed any. */
function againstCompleted(run: Run, { tree, unseen = [] }: FinalFiles, wrote: boolean): string[] {
  if (!wrote && run.driver === 'api') return [];
  const { evidence } = run;
  if (evidence && (evidence.verdict === 'failed' || evidence.code_changed) && evidence.reasons.length > 0) {
    return evidence.reasons;
  }
  // Only the gate can tell that a source file changed in nothing but its comments.
  const isCleared = evidence?.code_changed === false && evidence.tree === run.tree;
  const code = [...(run.change?.files ?? []).filter((path) => !isOutput(path) && !isCleared), ...unseen].filter(
    (path) => roleOf(path, run.roles) !== 'doc',
  );
  if (code.length > 0) return [`Code changed, and no gate passed it: ${listed(code)}.`];
  return wrote && tree !== run.tree ? ['Files changed as the run ended.'] : [];
}
