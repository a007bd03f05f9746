import { groupBy } from '../collections.ts';
import { listed } from '../wording.ts';
import { contains } from '../workspace/files/projects.ts';
import { readBaseline } from './baseline.ts';
import { type CheckResult, resultFor } from './evidence.ts';
import { furtherFailure, type Variant } from './experiments.ts';
import type { Analysis } from './rules/analysis.ts';
import { oldCode } from './run-rules/fails-without.ts';
import { doubtsOnReading } from './run-rules/hollow-changes.ts';
import { nearbySuite, runProbed, runTests, type Steps, wholeSuite } from './run-rules/suites.ts';
import type { Laboratory, Submission } from './submission.ts';

// What the gate cannot judge, for a reviewer to look at. None of it decides a verdict.

function describePlaces(probes: Analysis['probes']): string {
  const places = [...groupBy(probes, ({ file }) => file)].map(
    ([file, own]) => `${file}:${listed([...new Set(own.map(({ line }) => `${line}`))], 8)}`,
  );
  return listed(places, 8);
}

const unrunLines = (probes: Analysis['probes']) => `Changed lines that no test runs: ${describePlaces(probes)}.`;

/** Tells each hint as soon as it is known, the quickest first. */
export async function findHints(lab: Laboratory, tree: string, tell: (hint: string) => Promise<void>): Promise<void> {
  const { probes, mutants } = lab.analysis;
  for (const doubt of await doubtsOnReading(lab, tree)) await tell(doubt);

  const suites = lab.checks.filter(
    ({ kind, cwd }) => kind === 'test' && probes.some(({ file }) => contains(cwd, file)),
  );
  const before = readBaseline(lab)?.results;
  const near = await nearbySuites(
    lab,
    tree,
    suites.flatMap((suite) => resultFor(before, suite) ?? []),
  );
  const ways = [...near, ...suites.map((suite) => wholeSuite(lab, suite))];
  const controls = new Map<Steps, Awaited<ReturnType<typeof runProbed>>>();
  const controlOf = async (steps: Steps) => {
    const probed = controls.get(steps) ?? (await runProbed(lab, { tree }, steps));
    controls.set(steps, probed);
    return { ...probed, isSound: probed.result.outcome === 'passed' || Boolean(probed.result.passed) };
  };
  let unrun = ways.length > 0 ? probes : [];
  for (const steps of ways) {
    if (unrun.length === 0) break;
    const { result, reached, isSound } = await controlOf(steps);
    if (!isSound && !near.includes(steps))
      return tell(`Which changed lines the tests run could not be measured: ${result.name} did not pass in a copy.`);
    unrun = unrun.filter((probe) => !reached.includes(probe));
  }
  if (unrun.length > 0) await tell(unrunLines(unrun));

  const survives = async (rewritten: Map<string, string>) => {
    for (const steps of ways) {
      const { result: control, isSound } = await controlOf(steps);
      if (!isSound && near.includes(steps)) continue;
      const result = await runTests(lab, { tree, rewritten }, wholeSuite(lab, control));
      const isAlike = result.outcome === control.outcome && result.passed === control.passed;
      if (!isSound || !isAlike || furtherFailure(result, control) !== undefined) return false;
    }
    return ways.length > 0;
  };
  for (const { file, line, was, now, content } of mutants) {
    if (unrun.some((probe) => probe.file === file && probe.line === line)) continue;
    if (await survives(new Map([[file, content]])))
      await tell(`No test notices if \`${was}\` becomes \`${now}\` at ${file}:${line}.`);
  }
}

async function nearbySuites(lab: Laboratory, tree: string, suites: CheckResult[]): Promise<Steps[]> {
  return (await Promise.all(suites.map((suite) => nearbySuite(lab, tree, suite)))).filter(
    (steps) => steps !== undefined,
  );
}

/** Those of these probes that no test reaches on any of these variants. The nearest tests go first. */
async function unreached(submission: Submission, probes: Analysis['probes'], variants: Variant[], analysis?: Analysis) {
  const { round, after } = submission;
  if (probes.length === 0) return probes;
  const ways = [
    ...(await nearbySuites(submission, round.tree, after)),
    ...after.map((suite) => wholeSuite(submission, suite)),
  ];
  let left = probes;
  for (const [index, variant] of variants.entries()) {
    for (const steps of index === 0 ? ways : ways.slice(-after.length)) {
      if (left.length === 0) break;
      const { reached } = await runProbed(submission, variant, steps, analysis);
      left = left.filter((probe) => !reached.includes(probe));
    }
  }
  return left;
}

/** Why a change that passed should not end unread. `missed` are the changed statements that were not yet seen to run. */
export async function findDoubts(submission: Submission, missed: Analysis['probes']): Promise<string[]> {
  const { round } = submission;
  const unrun = await unreached(submission, missed, [{ tree: round.tree }]);
  const removals = await unrunRemovals(submission);
  return [
    ...(await doubtsOnReading(submission, round.tree)),
    ...(unrun.length > 0 ? [unrunLines(unrun)] : []),
    ...(removals ? [`Removed lines that no test ran, as they were numbered: ${removals}.`] : []),
  ];
}

/** The old lines that the change removed, rather than replaced, and that no test ran. Undefined if there are none. */
async function unrunRemovals(submission: Submission): Promise<string | undefined> {
  const { analysis, base, round } = submission;
  if (!round.changes.some(({ removed }) => removed > 0)) return undefined;
  const undoing = await submission.analyseUndoing();
  const placesIn = ({ probes, functions }: Analysis) =>
    probes.map((probe) => `${probe.file} ${functions[probe.function ?? -1]?.name}`);
  const [lost, gained] = [placesIn(undoing), placesIn(analysis)];
  const count = (places: string[], place?: string) => places.filter((each) => each === place).length;
  const removed = undoing.probes.filter((_, index) => count(lost, lost[index]) > count(gained, lost[index]));
  const unrun = await unreached(submission, removed, [await oldCode(submission), { tree: base }], undoing);
  return unrun.length > 0 ? describePlaces(unrun) : undefined;
}
