import { groupBy } from '../collections.ts';
import { listed } from '../wording.ts';
import { contains } from '../workspace/files/projects.ts';
import type { CheckResult } from './evidence.ts';
import { furtherFailure } from './experiments.ts';
import type { Analysis } from './rules/analysis.ts';
import { oldCode } from './run-rules/fails-without.ts';
import { doubtsOnReading } from './run-rules/hollow-changes.ts';
import { runProbed, runTests, wholeSuite } from './run-rules/suites.ts';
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
  const controls: CheckResult[] = [];
  const reached = new Set<Analysis['probes'][number]>();
  for (const suite of suites) {
    const probed = await runProbed(lab, { tree }, wholeSuite(lab, suite));
    if (probed.result.outcome !== 'passed' && !probed.result.passed)
      return tell(`Which changed lines the tests run could not be measured: ${suite.name} did not pass in a copy.`);
    controls.push(probed.result);
    for (const probe of probed.reached) reached.add(probe);
  }
  const unrun = probes.filter((probe) => !reached.has(probe));
  if (controls.length > 0 && unrun.length > 0) await tell(unrunLines(unrun));

  for (const { file, line, was, now, content } of controls.length > 0 ? mutants : []) {
    if (unrun.some((probe) => probe.file === file && probe.line === line)) continue;
    let survives = true;
    for (const control of controls) {
      const result = await runTests(lab, { tree, rewritten: new Map([[file, content]]) }, wholeSuite(lab, control));
      survives &&=
        result.outcome === control.outcome &&
        result.passed === control.passed &&
        furtherFailure(result, control) === undefined;
    }
    if (survives) await tell(`No test notices if \`${was}\` becomes \`${now}\` at ${file}:${line}.`);
  }
}

/** Why a change that passed should not end unread. `missed` are the changed statements that were not yet seen to run. */
export async function findDoubts(submission: Submission, missed: Analysis['probes']): Promise<string[]> {
  const { round, after } = submission;
  let unrun = missed;
  for (const suite of after) {
    if (unrun.length === 0) break;
    const { reached } = await runProbed(submission, { tree: round.tree }, wholeSuite(submission, suite));
    unrun = unrun.filter((probe) => !reached.includes(probe));
  }
  const removals = await unrunRemovals(submission);
  return [
    ...(await doubtsOnReading(submission, round.tree)),
    ...(unrun.length > 0 ? [unrunLines(unrun)] : []),
    ...(removals ? [`Removed lines that no test ran, as they were numbered: ${removals}.`] : []),
  ];
}

/** The old lines that the change removed, rather than replaced, and that no test ran. Undefined if there are none. */
async function unrunRemovals(submission: Submission): Promise<string | undefined> {
  const { analysis, base, round, after } = submission;
  if (!round.changes.some(({ removed }) => removed > 0)) return undefined;
  const undoing = await submission.analyseUndoing();
  const placesIn = ({ probes, functions }: Analysis) =>
    probes.map((probe) => `${probe.file} ${functions[probe.function ?? -1]?.name}`);
  const [lost, gained] = [placesIn(undoing), placesIn(analysis)];
  const count = (places: string[], place?: string) => places.filter((each) => each === place).length;
  let unrun = undoing.probes.filter((_, index) => count(lost, lost[index]) > count(gained, lost[index]));
  for (const variant of [await oldCode(submission), { tree: base }]) {
    for (const suite of after) {
      if (unrun.length === 0) return undefined;
      const { reached } = await runProbed(submission, variant, wholeSuite(submission, suite), undoing);
      unrun = unrun.filter((probe) => !reached.includes(probe));
    }
  }
  return unrun.length > 0 ? describePlaces(unrun) : undefined;
}
