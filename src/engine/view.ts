import type { Workflow } from '../catalog/workflow.ts';
import type { Evidence } from '../gates/evidence.ts';
import { bullets, counted, inWords, testCounts } from '../wording.ts';
import { activePhases, toolsOf } from './chart.ts';
import { nextForChildren } from './children.ts';
import { findingsOf } from './findings.ts';
import { hasCallInHand } from './jobs.ts';
import { fact, summaryOf } from './outputs.ts';
import { blockedPhases, changedFiles, isLive, isSound, type Run, stateOf, statusOf } from './run.ts';
import { runUri } from './uris.ts';

export type RunView = ReturnType<typeof viewOf>;

/** What clients are told about a run. */
export function viewOf(workflow: Workflow, run: Run) {
  const active = openToClient(workflow, run).map((phase) => ({
    phase_id: phase.id,
    brief: stateOf(run, phase.id).brief ?? '',
    tools: toolsOf(run, phase),
  }));
  const blocked = blockedPhases(run).flatMap(({ reason }) => reason || []);
  const news = run.driver === 'client' ? run.scratch.filter(({ id }) => id > run.heard) : [];
  const isOutdated =
    isLive(run) && run.round !== undefined && run.round.judged === run.evidence?.tree && run.tree !== run.round.tree;
  const report = run.ending === 'completed' ? workflow.chart.meta?.report_file : undefined;
  return {
    run: run.id,
    workflow: run.workflow,
    driver: run.driver,
    status: statusOf(run),
    kind: run.kind,
    iteration: run.iteration,
    checkout: run.checkout,
    phases: workflow.phases
      .filter(({ kind }) => kind !== 'confirm')
      .map(({ id, agent }) => ({ id, agent, status: stateOf(run, id).status })),
    active,
    children: run.children?.map(({ key: _, ...child }) => child),
    parent: run.listed?.parent,
    messages: unlessEmpty(news.map(({ text }) => text)),
    touched_files: changedFiles(run).slice(0, 200),
    renames: unlessEmpty(run.change?.renames?.slice(0, 100) ?? []),
    question: run.question,
    reasons: [...(run.pause ? [run.pause] : []), ...blocked, ...run.reasons],
    findings: unlessEmpty(
      findingsOf(run).map(({ accepted, ...finding }) => ({ ...finding, accepted: accepted && true })),
    ),
    commit: run.commit,
    notes: unlessEmpty([...new Set([...run.notes, ...(run.evidence?.notes ?? [])])]),
    summary: run.ending && (summaryOf(workflow, run) ?? diffstat(run)),
    diffstat: diffstat(run),
    suspect_diff: run.suspect_diff,
    report: report && `gatechart://state/${report}?project=${encodeURIComponent(run.project)}`,
    usage: run.usage,
    review: reviewOf(run),
    evidence: run.evidence && !isOutdated ? briefly(run.evidence) : undefined,
    next: nextCall(workflow, run),
  };
}

/** The phases that wait for the client's model. One whose call is still running in the background does not. */
export function openToClient(workflow: Workflow, run: Run) {
  if (run.driver !== 'client' || !isLive(run)) return [];
  return activePhases(workflow, run).filter(
    ({ id }) => stateOf(run, id).brief !== undefined && run.question?.phase_id !== id && !hasCallInHand(run, id),
  );
}

const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined);

function diffstat({ change, read_only }: Run): string | undefined {
  if (!change || (read_only && change.files.length === 0)) return undefined;
  const { files, renames = [], added, removed } = change;
  const renamed = renames.length > 0 ? ` (${renames.length} renamed)` : '';
  return `${counted(files.length - renames.length, 'file')} changed${renamed}, +${added} -${removed}`;
}

function reviewOf(run: Run): 'self' | 'independent' | 'skipped' | undefined {
  if (run.review && run.review.tree === run.tree)
    return run.driver === 'api' || run.review.independent ? 'independent' : 'self';
  return run.ending ? 'skipped' : undefined;
}

function briefly({ tree, checks, fixed, shown_by, shown }: Evidence) {
  return {
    tree,
    checks: checks.map(({ name, command, outcome, exit_code, passed, failed, skipped }) => ({
      name,
      command,
      outcome,
      exit_code,
      passed,
      failed,
      skipped,
    })),
    fixed: fixed.slice(0, 20),
    shown_by,
    shown,
  };
}

/** A list that commits each of its tasks leaves nothing to commit. */
export const mayCommit = (run: Run) =>
  isSound(run) && !run.commit && !run.judging && !(run.children && fact(run, 'commit'));

/** One sentence: the call to make now. */
export function nextCall(workflow: Workflow, run: Run): string {
  const id = `run: "${run.id}"`;
  const aboutChildren = nextForChildren(run);
  if (aboutChildren) return aboutChildren;
  switch (statusOf(run)) {
    case 'running': {
      const open = openToClient(workflow, run).map((phase) => phase.id);
      if (open.length > 0) return `Follow the brief for ${open.join(', ')}.`;
      if (run.merging) return `The server is merging the change into the project: call status {${id}, wait: 40}.`;
      return `The server is ${run.baseline === 'pending' && run.driver === 'client' ? 'taking the baseline' : 'at work'}: call status {${id}, wait: 40}.`;
    }
    case 'waiting':
      return run.question?.type === 'approval'
        ? `Only the user can allow this, with \`gatechart approve ${run.id}\` in a terminal or in the run view; then call status {${id}, wait: 40}, or decline with resume {${id}, answer: "no"}.`
        : `Put the question to the user, then call resume {${id}, answer}.`;
    case 'paused':
      return `Call resume {${id}} to continue.`;
    case 'blocked':
      return `Tell the user why; resume {${id}, answer} reopens the run, and cancel or undo ends it.`;
    default:
      if (run.undone) return `Nothing more to do; undo {${id}, redo: true} brings the changes back.`;
      if (run.ending === 'needs_review') {
        return `Report this to the user. Only they can accept the findings: resume {${id}} asks them, or says how.`;
      }
      if (run.read_only || run.judging || run.commit || changedFiles(run).length === 0)
        return 'Report this to the user.';
      return `Report this to the user; ${runUri(run.id)}/report has the details. ${mayCommit(run) ? `If they ask, commit {${id}, message} or undo.` : `undo {${id}} reverts the change.`}`;
  }
}

type CheckView = NonNullable<RunView['evidence']>['checks'][number];

function checkLine(check: CheckView): string {
  const counts = testCounts(check);
  return `${check.name} ${inWords(check.outcome)}: \`${check.command}\`${counts && ` (${counts})`}`;
}

const list = (title: string, items: string[] = []) => (items.length > 0 ? [`${title}:\n${bullets(items)}`] : []);

/** The run's kind, and the gate's sentence on it. */
export function whatWasShown({ kind, evidence }: Pick<RunView, 'kind' | 'evidence'>): string | undefined {
  return kind && `Kind: ${kind}. ${evidence?.shown ?? 'Nothing has been shown.'}`;
}

/** A chart with no review phase has skipped nothing. */
export const reviewToTell = ({ review, phases }: RunView) =>
  review !== 'skipped' || phases.some(({ status }) => status === 'skipped') ? review : undefined;

/** Where a run stands, for a reader: its briefs while it runs, and otherwise its outcome. `known` briefs are not repeated. */
export function describeView(view: RunView, known: string[] = []): string {
  if (view.status === 'running') {
    const fresh = view.active.filter(({ brief }) => !known.includes(brief));
    const briefs = fresh.map(({ brief, tools }) => `${brief}\nTools: ${tools.join(', ')}`);
    return [...briefs, ...(fresh.length > 0 && fresh.length === view.active.length ? [] : [view.next])].join('\n\n');
  }
  const { question, evidence, summary, diffstat } = view;
  return [
    `Status: ${view.status}`,
    ...(question
      ? [question.message, ...list('Options', question.options)]
      : list('Checks', evidence?.checks.map(checkLine))),
    ...(question ? [] : [whatWasShown(view) ?? []].flat()),
    ...list('Now passing', evidence?.fixed),
    ...list(view.status === 'accepted' ? 'Accepted by the user' : 'Reasons', view.reasons),
    ...(view.suspect_diff ? [`To review:\n${view.suspect_diff}`] : []),
    ...list('Notes', view.notes),
    ...(view.checkout ? [`Not merged: the project is untouched, and the work is in ${view.checkout}`] : []),
    ...(summary && summary !== diffstat ? [summary] : []),
    ...(diffstat ? [`${diffstat}${reviewToTell(view) ? `; agent review: ${view.review}` : ''}`] : []),
    ...(view.report ? [`Report: ${view.report}`] : []),
    view.next,
  ].join('\n');
}
