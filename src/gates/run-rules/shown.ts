import type { Check } from '../../checks/check.ts';
import { listed } from '../../wording.ts';
import { isChore, languageOf, roleOf } from '../../workspace/files/classify.ts';
import { isOutput } from '../../workspace/files/generated.ts';
import { contains } from '../../workspace/files/projects.ts';
import { fixedTests } from '../comparison.ts';
import { type CheckResult, type Remark, resultFor, succeeded } from '../evidence.ts';
import { changedCode } from '../round.ts';
import { buildsAmong, isTestMaterial, type Submission } from '../submission.ts';
import { uncovered } from './coverage.ts';

/** Whether the run's tests, in a copy, fail on the old code and pass on the new. */
async function newTestsBite({ analysis, checks, base, round, experiment }: Submission, check: Check): Promise<boolean> {
  const paths = analysis.files
    .filter((file) => contains(check.cwd, file.path) && isTestMaterial(file))
    .map(({ path }) => path);
  if (paths.length === 0 || paths.length === round.changes.length) return false;
  const passes = async (tree: string) => {
    const results = await experiment({ tree, swapped: { paths, from: round.tree } }, [...buildsAmong(checks), check]);
    return results.at(-1)?.exit_code === 0;
  };
  return !(await passes(base)) && passes(round.tree);
}

/** Why a test check that passed shows nothing; undefined if it does show something. */
async function whyIdle(submission: Submission, result: CheckResult): Promise<string | undefined> {
  if (!succeeded(result)) return undefined;
  if (result.runner !== 'unknown') return result.passed ? undefined : `${result.name} ran no tests.`;
  // Whatever the command is, it looks at the code if it fails without the change and passes with it.
  const before = resultFor(submission.round.baseline?.results, result);
  const failedBefore = before?.outcome === 'failed' && !before.passed && !before.tests?.length;
  if (failedBefore || (await newTestsBite(submission, result))) return undefined;
  return `${result.name} exits with 0, but its runner is unknown and it was not seen to fail without the change, so nothing shows that tests ran.`;
}

async function untested(submission: Submission): Promise<Remark[]> {
  const { place, config, round, after, snapshots } = submission;
  const advice = 'Name one as checks.test in .gatechart/config.json.';
  if (after.length === 0) return [{ rule: 'no-test-check', message: `The project has no test check. ${advice}` }];
  const idleness = new Map<CheckResult, string | undefined>();
  for (const result of after) idleness.set(result, await whyIdle(submission, result));

  const checks = after.filter((result) => !idleness.get(result));
  const changed = changedCode(submission, round);
  const files = await snapshots.list(round.tree);
  const outside = uncovered({ root: place.root, roles: config.roles, checks, files }, changed);
  const isCoveredSource = (path: string) =>
    languageOf(path) && roleOf(path, config.roles) === 'source' && !outside.includes(path);
  const chores = changed.some(isCoveredSource) ? outside.filter(isChore) : [];
  const missed = outside.filter((path) => !chores.includes(path));
  // A suite with nothing in it matters only where the change is.
  const idle = after
    .filter(({ cwd }) => checks.length === 0 || missed.some((path) => contains(cwd, path)))
    .flatMap((result) => idleness.get(result) ?? []);
  const named = (paths: string[], note: boolean) =>
    paths.length > 0 && checks.length > 0
      ? [{ rule: 'uncovered-files', message: `No test check covers ${listed(paths)}.`, note }]
      : [];
  return [
    ...idle.map((message) => ({ rule: 'no-tests-ran', message })),
    ...named(missed, false),
    ...named(chores, true),
  ];
}

function rewrites({ round: { baseline, unstable }, config }: Submission): Remark[] {
  const code = unstable.filter((path) => languageOf(path));
  // These became part of the run's starting point, where no later comparison would see them.
  const early =
    baseline?.written.filter((path) => !isOutput(path) && !['source', 'doc'].includes(roleOf(path, config.roles))) ??
    [];
  return [
    ...(code.length > 0
      ? [`The checks rewrite ${listed(code)} every time, so they never ran on the final files.`]
      : []),
    ...(early.length > 0 ? [`Tests or their set-up changed while the baseline ran: ${listed(early)}.`] : []),
  ].map((message) => ({ rule: 'rewritten-files', message }));
}

/** Why checks that pass would still not show this change. */
export async function gapsInProof(submission: Submission): Promise<Remark[]> {
  const { round, after } = submission;
  const byChecks = new Set(round.written);
  if (round.changes.every(({ path }) => byChecks.has(path)))
    return [{ rule: 'no-change', message: 'Nothing changed.' }];
  const fixed = after.flatMap((result) => fixedTests(result, resultFor(round.baseline?.results, result)));
  if (changedCode(submission, round).length === 0 && fixed.length === 0)
    return [{ rule: 'no-change', message: 'Only documentation changed.' }];
  return [...(await untested(submission)), ...rewrites(submission)];
}
