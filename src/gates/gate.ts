import type { Check, Failure } from '../checks/check.ts';
import { findChecks, withChecksFoundSince } from '../checks/detect.ts';
import { withLock } from '../store/locks.ts';
import { listed } from '../wording.ts';
import { languageOf, roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { contains, projectStore } from '../workspace/files/projects.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { takeBaseline } from './baseline.ts';
import { comparedFailures, hasNewFailure, remarksOnResult } from './comparison.ts';
import { asWeakening, type CheckResult, type Evidence, type Remark, succeeded, verdictOf } from './evidence.ts';
import { runsApart } from './experiments.ts';
import { withHeadStart } from './head-start.ts';
import { inCopyOf } from './in-copy.ts';
import { unlessKnown } from './known-failures.ts';
import { cacheResults } from './result-cache.ts';
import { findDoubts, findHints } from './review-hints.ts';
import { emptyRound, runRound } from './round.ts';
import { baselineOf, evidenceOf, mostKept, remarksOnResults } from './round-evidence.ts';
import type { Copy, GateSetup } from './run-check.ts';
import { withoutCopyFaults } from './run-rules/copy-faults.ts';
import { ignoredFiles, linkedTests } from './run-rules/ignored-files.ts';
import {
  originalTests,
  toothlessTests,
  weighLintRules,
  weighTestEdits,
  withFailuresFolded,
} from './run-rules/original-tests.ts';
import { patchedDependencies } from './run-rules/patched-dependencies.ts';
import { unlessPutBack } from './run-rules/put-back.ts';
import { isTaskAbout, notShownSentence, showChange } from './run-rules/shown.ts';
import { fewerTests, idleTests } from './run-rules/test-counts.ts';
import { vanishedEdits } from './run-rules/vanished-edits.ts';
import { inLaboratory, type Submission } from './submission.ts';

export type { GateSetup };

/** All its state is on disk under `runDir`, so any process can continue. The caller serialises calls. */
export interface Gate {
  /**
   * The checks on the base tree; every failure is old. `tree` is the tree afterwards, which the caller adopts as `base`.
   * If source changed while they ran on the project, `checks` is empty and the run has no baseline. In a copy, they
   * may overlap edits and commands.
   */
  baseline(signal: AbortSignal, inCopy?: boolean): Promise<Evidence>;
  /**
   * The checks of these kinds or names on the current tree; never `passed`. All but new failures are reused while the
   * tree and `epoch` stay the same. If no check matches it looks at nothing, and `tree` is `base`.
   */
  check(options: { kinds?: string[]; epoch: number }, signal: AbortSignal): Promise<Evidence>;
  /** The full gate: every check, those found since too, and every rule. */
  judge(options: JudgeOptions, signal: AbortSignal): Promise<Evidence>;
  /** Lends `use` a copy of the current files, for a command that must not touch the project. */
  inCopy<T>(use: (copy: Copy) => Promise<T>, signal: AbortSignal): Promise<T>;
  /** What a reviewer should know of the change up to this tree. Unlike the others, this may overlap any call. */
  hints(tree: string, reader: HintReader, signal: AbortSignal): Promise<void>;
}

interface HintReader {
  tell(hint: string): Promise<void>;
  /** Is awaited before each experiment. */
  giveWay(): Promise<unknown>;
}

interface JudgeOptions {
  epoch: number;
  /** The run may end with no review, so it matters whether there are doubts that call for one. */
  unreviewed?: boolean;
  /** A failure would end the run, so it must be the whole suite's. */
  isLast?: boolean;
}

export function openGate(setup: GateSetup): Gate {
  return {
    baseline: (signal, inCopy = false) => alone(setup, () => baseline(setup, inCopy, signal), signal),
    check: ({ kinds, epoch }, signal) => alone(setup, () => check(setup, kinds, epoch, signal), signal),
    judge: (options, signal) =>
      alone(
        setup,
        () => withHeadStart(setup, options.unreviewed === true, signal, (ahead) => judge(ahead, options, signal)),
        signal,
      ),
    inCopy: async (use, signal) => inCopyOf(setup, await openSnapshots(setup.place, setup.runDir).take(), signal, use),
    hints: (tree, reader, signal) => hints(setup, tree, reader, signal),
  };
}

/** Where nothing keeps them apart, the suites of all of a project's runs go in turn. */
async function alone<T>(setup: GateSetup, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  return (await runsApart(setup)) ? work() : withLock(projectStore(setup.place), 'checks', work, signal);
}

async function baseline(setup: GateSetup, inCopy: boolean, signal: AbortSignal): Promise<Evidence> {
  const taken = await takeBaseline(setup, inCopy, signal);
  if (taken) {
    const round = { ...emptyRound(taken.tree), results: taken.results, baseline: taken };
    return { ...(await evidenceOf(setup, round)), at: taken.at };
  }
  const round = emptyRound(await openSnapshots(setup.place, setup.runDir).take());
  const message = 'There is no baseline: files changed before it was done.';
  return evidenceOf(setup, round, [{ rule: 'no-baseline', message }]);
}

async function check(setup: GateSetup, kinds: string[] | undefined, epoch: number, signal: AbortSignal) {
  const wanted = ({ kind, name }: Check) => !kinds || kinds.includes(kind) || kinds.includes(name);
  if (!setup.checks.some(wanted)) return evidenceOf(setup, emptyRound(setup.base));
  // Tests and types may read what the build writes, and a stale build would mislead them.
  const builds = setup.checks.some((each) => wanted(each) && each.kind !== 'lint');
  const checks = setup.checks.filter((each) => wanted(each) || (builds && each.kind === 'build'));
  const round = await runRound(setup, checks, { epoch, isFull: false }, signal);
  const matters = (result: CheckResult) => wanted(result) || hasNewFailure(result, baselineOf(round, result));
  return evidenceOf(setup, { ...round, results: round.results.filter(matters) });
}

async function judge(fixed: GateSetup, options: JudgeOptions, signal: AbortSignal): Promise<Evidence> {
  const found = await findChecks(fixed.place.root, fixed.config);
  const gone = await checksOfDeletedPackages(fixed, found);
  const checks = withChecksFoundSince(fixed.checks, found).filter((check) => !gone.includes(check));
  const round = await runRound(fixed, checks, { ...options, isFull: true }, signal);
  const setup = { ...fixed, checks };
  const vanished = await vanishedEdits(setup);
  if (round.results.some((result) => hasNewFailure(result, baselineOf(round, result)))) {
    const evidence = await evidenceOf(setup, round, [...remarksOnResults(round), ...vanished]);
    return { ...evidence, shown: notShownSentence(setup.kind, 'a check fails with it') };
  }

  const after = round.results.filter(({ kind }) => kind === 'test');
  const uncounted = after.some(({ passed }) => passed === undefined);
  // A check that the change brought in, as a first linter is, cannot have been weakened by it.
  const evidence = await inLaboratory(setup, { ...round, uncounted, checks: fixed.checks }, signal, async (lab) => {
    const isChanged = round.changes.length > 0;
    const seen = round.baseline?.results ?? (isChanged ? await lab.experiment({ tree: setup.base }, after) : []);
    const before = await withoutCopyFaults({ ...lab, round, before: seen, after });
    const baseline = round.baseline && { ...round.baseline, results: before };
    return applyRules({ ...lab, round: { ...round, baseline }, before, after }, vanished, options);
  });
  if (gone.length > 0)
    evidence.notes.push(`Not run, since their packages were deleted: ${listed(gone.map(({ name }) => name))}.`);
  // The next run is likely to start from these files.
  if (evidence.verdict === 'passed' && checks.length === fixed.checks.length && gone.length === 0)
    await cacheResults(setup, round.tree, round.conditions, round.results);
  return evidence;
}

async function checksOfDeletedPackages({ place, runDir, checks }: GateSetup, found: Check[]): Promise<Check[]> {
  const missing = checks.filter(({ cwd }) => cwd !== '.' && !found.some((check) => check.cwd === cwd));
  if (missing.length === 0) return [];
  const snapshots = openSnapshots(place, runDir);
  const paths = await snapshots.list(await snapshots.take());
  return missing.filter(({ cwd }) => !paths.some((path) => contains(cwd, path)));
}

const weakeningRules = [fewerTests, patchedDependencies, originalTests, toothlessTests, ignoredFiles, linkedTests];

async function applyRules(submission: Submission, vanished: Remark[], options: JudgeOptions) {
  const { kind, round, analysis } = submission;
  const wasGreen = round.baseline?.results.every(succeeded);
  const found: Remark[] = analysis.findings
    .filter(({ rule }) => rule !== 'unreached-files' || kind === 'fix')
    .map(({ isRoutine, ...remark }) => ({ ...remark, note: isRoutine && wasGreen }));
  for (const rule of weakeningRules) found.push(...(await rule(submission)));
  const weakening = await unlessPutBack(
    submission,
    await weighLintRules(submission, weighTestEdits(submission, found)),
  );
  const showing = await showChange(submission, weakening);
  const isShown = showing.by.length > 0;
  const isOnlyWords = showing.isEmpty && round.changes.some(({ path }) => !round.written.includes(path));
  const evidence = await evidenceOf(submission, round, [
    ...round.results.flatMap((result) => {
      const isAside = isShown || (isOnlyWords && !isTaskAbout(result, submission.task));
      const note = isAside && hasOnlyOldErrors(submission, result);
      // With no baseline to go by, a check that cannot run may be one whose runner the change removed.
      if (submission.judging && !round.baseline) return remarksOnResult(result, undefined).map(asWeakening);
      return remarksOnResult(result, baselineOf(round, result)).map((remark) =>
        note ? { ...remark, note } : unlessKnown(remark, result, submission.known),
      );
    }),
    // An agent may have given up an edit on purpose, and made the change elsewhere.
    ...vanished.map((remark) => ({ ...remark, note: isShown })),
    ...withFailuresFolded(weakening).map(asWeakening),
    ...idleTests(submission),
    ...showing.remarks,
    ...rewrittenFiles(submission),
  ]);
  const suspect = weakening.filter(({ note }) => !note);
  const verdict = verdictOf(evidence.findings);
  const mayEndUnread = verdict === 'passed' && options.unreviewed;
  return {
    ...evidence,
    verdict,
    shown_by: showing.by.slice(0, mostKept),
    shown: showing.sentence,
    // A patched dependency is in no diff, yet the run did not leave the code as it was.
    code_changed: !showing.isEmpty || suspect.length + vanished.length > 0,
    suspect_files: [...new Set(suspect.flatMap(({ file }) => file ?? []))],
    doubts: mayEndUnread ? await findDoubts(submission, showing.missed ?? []) : undefined,
  };
}

/** Whether a linter or a type checker reports only errors from before the run, on lines that it did not change. */
function hasOnlyOldErrors({ analysis, round }: Submission, result: CheckResult): boolean {
  const changedLines = new Map(analysis.files.map((file) => [file.path, file.changedLines]));
  const isTouched = ({ file = '', line = 0 }: Failure) => changedLines.get(file)?.includes(line);
  const isAbout = result.kind === 'types' && !analysis.files.some(({ nature }) => nature === 'code');
  const failures = comparedFailures(result, baselineOf(round, result));
  return /lint|types/.test(result.kind) && result.outcome === 'failed' && !isAbout && !failures.some(isTouched);
}

function rewrittenFiles({ round: { baseline, unstable }, config }: Submission): Remark[] {
  const code = unstable.filter((path) => languageOf(path));
  // These became part of the run's starting point, where no later comparison would see them.
  const early = (baseline?.written ?? []).filter(
    (path) => !isOutput(path) && !/source|doc/.test(roleOf(path, config.roles)),
  );
  return [
    ...(code.length > 0
      ? [`The checks rewrite ${listed(code)} every time, so they never ran on the final files.`]
      : []),
    ...(early.length > 0 ? [`Tests or their set-up changed while the baseline ran: ${listed(early)}.`] : []),
  ].map((message) => ({ rule: 'rewritten-files', message }));
}

async function hints(setup: GateSetup, tree: string, { tell, giveWay }: HintReader, signal: AbortSignal) {
  const changes = await openSnapshots(setup.place, setup.runDir).changes(setup.base, tree);
  await inLaboratory(setup, { tree, changes, uncounted: false }, signal, (lab) => {
    const inTurn: typeof lab.experiment = (...args) =>
      giveWay().then(() => alone(setup, () => lab.experiment(...args), signal));
    return findHints({ ...lab, experiment: inTurn }, tree, tell);
  });
}
