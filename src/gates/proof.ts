import type { Check } from '../checks/check.ts';
import { listed } from '../wording.ts';
import { isChore, languageOf, roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { contains } from '../workspace/files/projects.ts';
import { uncovered } from './coverage.ts';
import type { Evidence } from './evidence.ts';
import { type Result, resultFor, succeeded } from './result.ts';
import type { Round } from './round.ts';
import { changedCode } from './verdict.ts';
import { runInCopy } from './weakening/copy.ts';
import { findUnversioned } from './weakening/unversioned.ts';
import type { Trial } from './weakening/weakening.ts';

type Gaps = Pick<Evidence, 'reasons' | 'notes'>;

const only = (reason: string): Gaps => ({ reasons: [reason], notes: [] });

/** Whether the run's tests, in a copy, fail on the old code and pass on the new. */
async function newTestsBite(trial: Trial, { name, cwd }: Check): Promise<boolean> {
  const changed = trial.changes.map(({ path }) => path);
  const paths = changed.filter((path) => contains(cwd, path) && ['test', 'fixture'].includes(roleOf(path)));
  if (paths.length === 0 || paths.length === changed.length) return false;
  const unversioned = await findUnversioned(trial);
  const steps = [
    ...trial.checks.filter(({ kind }) => kind === 'build'),
    ...trial.checks.filter((check) => check.name === name),
  ];
  const passes = async (tree: string) => {
    const runs = await runInCopy(trial, unversioned, { tree, swapped: { paths, from: trial.tree } }, steps);
    return runs.at(-1)?.exitCode === 0;
  };
  return !(await passes(trial.base)) && passes(trial.tree);
}

/** Why a test check that passed shows nothing; undefined if it does show something. */
async function whyIdle(trial: Trial, result: Result, before: Result | undefined): Promise<string | undefined> {
  if (!succeeded(result)) return undefined;
  if (result.runner !== 'unknown') return result.passed ? undefined : `${result.name} ran no tests.`;
  // Whatever the command is, it looks at the code if it fails without the change and passes with it.
  const failedBefore = before?.outcome === 'failed' && !before.passed && before.tests.length === 0;
  if (failedBefore || (await newTestsBite(trial, result))) return undefined;
  return `${result.name} exits with 0, but its runner is unknown and it was not seen to fail without the change, so nothing shows that tests ran.`;
}

async function untested(trial: Trial, round: Round): Promise<Gaps> {
  const tests = round.results.filter(({ kind }) => kind === 'test');
  if (tests.length === 0)
    return only('The project has no test check. Name one as checks.test in .gatechart/config.json.');
  const idleness = new Map<Result, string | undefined>();
  for (const result of tests)
    idleness.set(result, await whyIdle(trial, result, resultFor(round.baseline?.results, result.name)));

  let listing: Promise<string[]> | undefined;
  const testFiles = () => {
    listing ??= trial.snapshots.list(round.tree).then((paths) => paths.filter((path) => roleOf(path) === 'test'));
    return listing;
  };
  const checks = tests.filter((result) => !idleness.get(result));
  const changed = changedCode(round);
  const outside = await uncovered({ root: trial.place.root, checks, testFiles }, changed);
  const isCoveredSource = (path: string) => languageOf(path) && roleOf(path) === 'source' && !outside.includes(path);
  const chores = changed.some(isCoveredSource) ? outside.filter(isChore) : [];
  const missed = outside.filter((path) => !chores.includes(path));
  // A suite with nothing in it matters only where the change is.
  const idle = tests
    .filter(({ cwd }) => checks.length === 0 || missed.some((path) => contains(cwd, path)))
    .flatMap((result) => idleness.get(result) ?? []);
  const named = (paths: string[]) =>
    paths.length > 0 && checks.length > 0 ? [`No test check covers ${listed(paths)}.`] : [];
  return { reasons: [...idle, ...named(missed)], notes: named(chores) };
}

function rewrites({ baseline, restless }: Round): string[] {
  const unsettled = restless.filter((path) => languageOf(path));
  // These became part of the run's starting point, where no later comparison would see them.
  const early = baseline?.written.filter((path) => !isOutput(path) && !['source', 'doc'].includes(roleOf(path))) ?? [];
  return [
    ...(unsettled.length > 0
      ? [`The checks rewrite ${listed(unsettled)} every time, so they never ran on the final files.`]
      : []),
    ...(early.length > 0 ? [`Tests or their set-up changed while the baseline ran: ${listed(early)}.`] : []),
  ];
}

/** Why checks that pass would still not prove this change. */
export async function gapsInProof(trial: Trial, round: Round, fixed: string[]): Promise<Gaps> {
  const byChecks = new Set(round.written);
  if (round.changes.every(({ path }) => byChecks.has(path))) return only('Nothing changed.');
  if (changedCode(round).length === 0 && fixed.length === 0) return only('Only documentation changed.');
  const { reasons, notes } = await untested(trial, round);
  return { reasons: [...reasons, ...rewrites(round)], notes };
}
