import { createHash } from 'node:crypto';
import type { Check } from '../checks/check.ts';
import { findChecks, withChecksFoundSince } from '../checks/detect.ts';
import { listed } from '../wording.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { takeBaseline } from './baseline.ts';
import { comparedFailures, fixedTests, hasNewFailure, remarksOnResult } from './comparison.ts';
import { unreachable } from './describe.ts';
import { CheckResult, type Evidence, type Finding, type Remark, resultFor, verdictOf } from './evidence.ts';
import { withExperiments } from './experiments.ts';
import { cacheResults } from './result-cache.ts';
import { changedCode, emptyRound, type Round, runRound } from './round.ts';
import { analyse } from './rules/analysis.ts';
import type { GateSetup } from './run-check.ts';
import { ignoredFiles, linkedTests } from './run-rules/ignored-files.ts';
import { originalTests, toothlessTests } from './run-rules/original-tests.ts';
import { patchedDependencies } from './run-rules/patched-dependencies.ts';
import { gapsInProof } from './run-rules/shown.ts';
import { fewerTests, idleTests } from './run-rules/test-counts.ts';
import { findUnversioned } from './unversioned.ts';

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
  /** The full gate: every check, those found since too, and every rule. */
  judge(options: { epoch: number }, signal: AbortSignal): Promise<Evidence>;
}

export function openGate(setup: GateSetup): Gate {
  return {
    baseline: (signal) => baseline(setup, signal),
    check: ({ kinds, epoch }, signal) => check(setup, kinds, epoch, signal),
    judge: ({ epoch }, signal) => judge(setup, epoch, signal),
  };
}

async function baseline(setup: GateSetup, signal: AbortSignal): Promise<Evidence> {
  const taken = await takeBaseline(setup, signal);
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
  const round = await runRound(setup, checks, { epoch, judging: false }, signal);
  const matters = (result: CheckResult) => wanted(result) || hasNewFailure(result, baselineOf(round, result));
  return evidenceOf(setup, { ...round, results: round.results.filter(matters) });
}

async function judge(setup: GateSetup, epoch: number, signal: AbortSignal): Promise<Evidence> {
  const checks = withChecksFoundSince(setup.checks, await findChecks(setup.place.root, setup.config));
  const round = await runRound(setup, checks, { epoch, judging: true }, signal);
  if (round.results.some((result) => hasNewFailure(result, baselineOf(round, result)))) return evidenceOf(setup, round);

  const { weakening, gaps } = await applyRules({ ...setup, checks }, round, signal);
  const evidence = await evidenceOf(setup, round, [...weakening, ...gaps]);
  // The next run is likely to start from these files.
  if (evidence.verdict === 'passed' && checks.length === setup.checks.length)
    await cacheResults(setup, round.tree, round.conditions, round.results);
  return {
    ...evidence,
    // A patched dependency is in no diff, yet the run did not leave the code as it was.
    code_changed: evidence.code_changed || weakening.length > 0,
    suspect_files: [...new Set(weakening.flatMap(({ file }) => file ?? []))],
  };
}

const weakeningRules = [
  fewerTests,
  patchedDependencies,
  idleTests,
  originalTests,
  toothlessTests,
  ignoredFiles,
  linkedTests,
];

async function applyRules(setup: GateSetup, round: Round, signal: AbortSignal) {
  const { place, runDir, base, checks, config } = setup;
  const { tree, changes } = round;
  const snapshots = listingOnce(openSnapshots(place, runDir));
  const after = round.results.filter(({ kind }) => kind === 'test');
  const uncounted = after.some(({ passed }) => passed === undefined);
  const subject = { root: place.root, snapshots, base, tree, changes, checks, uncounted, roles: config.roles };
  const analysis = await analyse(subject, signal);
  const unversioned = await findUnversioned(place.root, runDir, await snapshots.list(tree));

  return withExperiments({ setup, snapshots, unversioned }, signal, async (experiment) => {
    const before = round.baseline?.results ?? (changes.length > 0 ? await experiment({ tree: base }, after) : []);
    const submission = { ...setup, snapshots, round, before, after, analysis, unversioned, experiment };
    const weakening: Remark[] = [...analysis.findings];
    for (const rule of weakeningRules) weakening.push(...(await rule(submission)));
    return { weakening, gaps: await gapsInProof(submission) };
  });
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

const baselineOf = (round: Round, check: Check) => resultFor(round.baseline?.results, check);

const failuresKept = 20;

/** Evidence from a round's results and what the rules made of it. Without the rules' word, it is never `passed`. */
async function evidenceOf(setup: GateSetup, round: Round, byRules?: Remark[]): Promise<Evidence> {
  const remarks = [
    ...round.results
      .flatMap((result) => remarksOnResult(result, baselineOf(round, result)))
      .sort((a, b) => Number(b.rule === 'new-failures') - Number(a.rule === 'new-failures')),
    ...(byRules ?? []),
  ];
  const findings = await identified(
    setup,
    round.tree,
    remarks.filter(({ note }) => !note),
  );
  return {
    tree: round.tree,
    at: new Date().toISOString(),
    checks: round.results.map((result) => ({
      ...CheckResult.parse({ ...result, tests: undefined }),
      failures: comparedFailures(result, baselineOf(round, result)).slice(0, failuresKept),
    })),
    findings,
    verdict: byRules || findings.length > 0 ? verdictOf(findings) : 'unproven',
    reasons: findings.map(({ message }) => message),
    notes: [...remarks.filter(({ note }) => note).map(({ message }) => message), ...notesOn(round)],
    code_changed: changedCode(setup, round).length > 0,
    fixed: round.results.flatMap((result) => fixedTests(result, baselineOf(round, result))),
    suspect_files: [],
  };
}

/** A finding about one file keeps its id while that file stays the same; any other, while the whole tree does. */
async function identified({ place, runDir }: GateSetup, tree: string, remarks: Remark[]): Promise<Finding[]> {
  const findings = new Map<string, Finding>();
  for (const { rule, file, line, message } of remarks) {
    const content = file ? await openSnapshots(place, runDir).read(tree, file) : tree;
    const hash = createHash('sha256').update(JSON.stringify([rule, file, message]));
    const id = hash
      .update(content ?? '')
      .digest('hex')
      .slice(0, 12);
    findings.set(id, { id, rule, file, line, message });
  }
  return [...findings.values()];
}

function notesOn({ results, apart, baseline, rewritten }: Round): string[] {
  const source = [...new Set([...(baseline?.written ?? []), ...rewritten])].filter((path) => !isOutput(path));
  return [
    ...(source.length > 0 ? [`Changed while the checks ran, so they ran again: ${listed(source)}.`] : []),
    ...results.flatMap(unreachable),
    ...(apart.length > 0
      ? [`Did not pass before the run either, and the change cannot affect them: ${listed(apart)}.`]
      : []),
    ...(results.some(({ confined }) => !confined) ? ['The checks ran unconfined, with no sandbox.'] : []),
    ...(results.length > 0 && !baseline ? ['There is no baseline, so every failure counts as new.'] : []),
  ];
}
