import type { Check } from '../checks/check.ts';
import { findChecks, withChecksFoundSince } from '../checks/detect.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { failsAnew } from './ages.ts';
import { takeBaseline } from './baseline.ts';
import type { Evidence } from './evidence.ts';
import { gapsInProof } from './proof.ts';
import { remember } from './remembered.ts';
import { type Result, resultFor } from './result.ts';
import { type Round, runRound } from './round.ts';
import { type GateSetup, runCheck } from './run-check.ts';
import { weigh } from './verdict.ts';
import { findWeakening, type TestRun, type Trial } from './weakening/weakening.ts';

export type { GateSetup };

/** All its state is on disk under `runDir`, so any process can continue. The caller serialises calls. */
export interface Gate {
  /**
   * The checks on the base tree; every failure is old. `tree` is the tree afterwards, which the caller adopts as `base`.
   * If source changed before or while they ran, `checks` is empty and the run has no baseline, as when it is aborted.
   */
  baseline(signal: AbortSignal): Promise<Evidence>;
  /**
   * The checks of these kinds or names on the current tree; never `passed`. Results are reused while the tree and
   * `epoch` stay the same. If no check matches it looks at nothing, and `tree` is `base`.
   */
  check(options: { kinds?: string[]; epoch: number }, signal: AbortSignal): Promise<Evidence>;
  /** The full gate: every check, those found since too, and whether passing them proves the change. */
  judge(options: { epoch: number }, signal: AbortSignal): Promise<Evidence>;
}

function nothingRun(tree: string): Round {
  return {
    tree,
    conditions: '',
    results: [],
    baseline: undefined,
    changes: [],
    written: [],
    restless: [],
    rewritten: [],
  };
}

async function baseline(setup: GateSetup, signal: AbortSignal): Promise<Evidence> {
  const taken = await takeBaseline(setup, signal);
  if (taken) return { ...weigh({ ...nothingRun(taken.tree), results: taken.results, baseline: taken }), at: taken.at };
  const tree = await openSnapshots(setup.place, setup.runDir).take();
  return { ...weigh(nothingRun(tree)), reasons: ['There is no baseline: files changed before it was done.'] };
}

async function check(setup: GateSetup, kinds: string[] | undefined, epoch: number, signal: AbortSignal) {
  const wanted = ({ kind, name }: Check) => !kinds || kinds.includes(kind) || kinds.includes(name);
  if (!setup.checks.some(wanted)) return weigh(nothingRun(setup.base));
  // Tests and types may read what the build writes, and a stale build would mislead them.
  const builds = setup.checks.some((each) => wanted(each) && each.kind !== 'lint');
  const checks = setup.checks.filter((each) => wanted(each) || (builds && each.kind === 'build'));
  const round = await runRound(setup, checks, { epoch, judging: false }, signal);
  const matters = (result: Result) =>
    wanted(result) || failsAnew(result, resultFor(round.baseline?.results, result.name));
  return weigh({ ...round, results: round.results.filter(matters) });
}

function testRunOf(result: Result): TestRun {
  const { name, kind, command, cwd, toolchain, exit_code, runner = 'unknown', passed, failed, skipped, tests } = result;
  return {
    check: { name, kind, command, cwd, toolchain },
    startedAt: result.startedAt,
    exitCode: exit_code,
    runner,
    passed,
    failed,
    skipped,
    tests,
  };
}

/** Several rules list the same two trees, which in a large project takes longer than the rules do. */
function listingOnce(snapshots: Snapshots): Snapshots {
  const listings = new Map<string, Promise<string[]>>();
  const list = (tree: string) => {
    const listing = listings.get(tree) ?? snapshots.list(tree);
    listings.set(tree, listing);
    return listing;
  };
  return { ...snapshots, list };
}

function trialOf(setup: GateSetup, checks: Check[], round: Round, signal: AbortSignal): Trial {
  const { place, runDir, base } = setup;
  const testRuns = (results: Result[]) => results.filter(({ kind }) => kind === 'test').map(testRunOf);
  return {
    place,
    runDir,
    snapshots: listingOnce(openSnapshots(place, runDir)),
    base,
    tree: round.tree,
    changes: round.changes,
    checks,
    before: round.baseline && testRuns(round.baseline.results),
    after: testRuns(round.results),
    runIn: async (folder, check) => testRunOf(await runCheck(setup, check, signal, folder)),
    signal,
  };
}

async function judge(setup: GateSetup, epoch: number, signal: AbortSignal): Promise<Evidence> {
  const checks = withChecksFoundSince(setup.checks, await findChecks(setup.place.root, setup.config));
  const round = await runRound(setup, checks, { epoch, judging: true }, signal);
  const evidence = weigh(round);
  if (evidence.verdict === 'failed') return evidence;

  const trial = trialOf(setup, checks, round, signal);
  const weakening = await findWeakening(trial);
  const gaps = await gapsInProof(trial, round, evidence.fixed);
  const reasons = [...new Set([...evidence.reasons, ...weakening.map(({ reason }) => reason), ...gaps.reasons])];
  // The next run is likely to start from these files.
  if (reasons.length === 0 && checks.length === setup.checks.length)
    await remember(setup, round.tree, round.conditions, round.results);
  return {
    ...evidence,
    verdict: reasons.length === 0 ? 'passed' : evidence.verdict,
    reasons,
    notes: [...evidence.notes, ...gaps.notes],
    // A patched dependency is in no diff, yet the run did not leave the code as it was.
    code_changed: evidence.code_changed || weakening.length > 0,
    suspect_files: [...new Set(weakening.flatMap(({ file }) => file ?? []))],
  };
}

export function openGate(setup: GateSetup): Gate {
  return {
    baseline: (signal) => baseline(setup, signal),
    check: ({ kinds, epoch }, signal) => check(setup, kinds, epoch, signal),
    judge: ({ epoch }, signal) => judge(setup, epoch, signal),
  };
}
