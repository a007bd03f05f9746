import type { Kind } from '../../catalog/meanings.ts';
import { listed } from '../../wording.ts';
import { isPipeline, languageOf } from '../../workspace/files/classify.ts';
import { git } from '../../workspace/history/git.ts';
import { fixedTests } from '../comparison.ts';
import { type CheckResult, isUnreliable, type Remark, resultFor, succeeded } from '../evidence.ts';
import type { FileFacts } from '../rules/analysis.ts';
import { isTestMaterial, type Submission } from '../submission.ts';
import { changedBehaviour } from './changed-behaviour.ts';
import { uncoveredFiles } from './coverage.ts';
import { failsWithout } from './fails-without.ts';
import { contradictedExamples, hollowChange } from './hollow-changes.ts';
import { emptyTests, newTestsRun } from './new-tests.ts';
import { testsAsTheyWere } from './original-tests.ts';
import type { Control } from './suites.ts';
import { measureReach, named, type Reach, remarksOnReach } from './unrun-functions.ts';

// Whether the checks show the change. What that takes depends on the run's kind, and on what it changed.

export interface Showing {
  /** The tests or checks that show it. */
  by: string[];
  remarks: Remark[];
  /** What was shown and what was not, for a person. */
  sentence: string;
  /** There is no change, or one to comments and documents alone. */
  isEmpty?: boolean;
  /** Changed statements that were not seen to run. */
  missed?: Reach['missed'];
}

const nouns: Record<Kind, string> = {
  fix: 'fix',
  feature: 'feature',
  refactor: 'refactor',
  tests: 'change to the tests',
};

export const notShownSentence = (kind: Kind, why: string) => `The ${nouns[kind]} is not shown: ${why}.`;

function notShown({ kind }: Submission, why: string, remarks: Remark[]): Showing {
  return { by: [], remarks, sentence: notShownSentence(kind, why) };
}

const missing = (message: string): Remark[] => [{ rule: 'not-shown', message }];
function quoted({ checks }: Submission, names: string[]): string {
  const isCheck = (name: string) => checks.some((check) => check.name === name || check.command === name);
  return listed(
    names.map((name) => (isCheck(name) ? `the check \`${name}\`` : `"${name}"`)),
    2,
  );
}

/** Files about a project rather than of it, such as `.gitignore` or a CI workflow. They go along with any other change. */
const isHousekeeping = (path: string) =>
  isPipeline(path) || (!languageOf(path) && /(^|\/)(\.[^/]+|CITATION\.cff|MANIFEST\.in|CODEOWNERS)$/.test(path));

/** `weakening` is what the other rules found. */
export async function showChange(submission: Submission, weakening: Remark[]): Promise<Showing> {
  const { kind, analysis, round, before, after } = submission;
  const own = analysis.files.filter(({ path }) => !round.written.includes(path));
  const meaningful = own.filter(({ nature }) => nature !== 'comments');
  const rest = meaningful.filter(({ path }) => !isHousekeeping(path));
  const code = (rest.length > 0 ? rest : meaningful).filter((file) => file.nature === 'code' && !isTestMaterial(file));
  const fixed = after.flatMap((result) => fixedTests(result, resultFor(before, result)));
  const mended = mendedChecks(submission);

  const isUnchanged = round.changes.every(({ path }) => round.written.includes(path));
  if (isUnchanged || (meaningful.length === 0 && fixed.length + mended.length === 0)) {
    const message = isUnchanged ? 'Nothing changed.' : 'Only comments or documentation changed.';
    const sentence = `${message.slice(0, -1)}, so there is nothing to show.`;
    return { by: [], remarks: [{ rule: 'no-change', message }], sentence, isEmpty: true };
  }
  const isDeclarative = meaningful.some((file) => /types|manifest/.test(file.nature) && !isTestMaterial(file));
  if (code.length === 0 && isDeclarative && kind !== 'tests' && fixed.length === 0 && round.results.length > 0) {
    const by = round.results.filter(succeeded).map(({ name }) => name);
    const sentence = `Only types, manifests or a version changed, and the checks pass; no ${kind === 'feature' ? kind : 'fix'} was shown by a test.`;
    return by.length > 0 ? { by, remarks: [], sentence } : notShown(submission, 'no check passes', []);
  }
  const broken = after.find(isBroken);
  if (broken) return despite(broken, submission, code, meaningful);
  if (after.length === 0 && mended.length === 0) {
    const message = 'The project has no test check. Name one as checks.test in .gatechart/config.json.';
    return notShown(submission, 'the project has no test check', [{ rule: 'no-test-check', message }]);
  }
  if (kind === 'refactor' && (!after.every(succeeded) || weakening.some(({ rule }) => rule === 'original-tests')))
    return notShown(submission, 'the tests as they were do not pass, and no fix was shown either', []);
  const showing = await { fix: showFix, feature: showFix, refactor: showRefactor, tests: showTests }[kind](
    submission,
    code,
  );
  return { ...showing, remarks: [...showing.remarks, ...(await uncoveredFiles(submission, meaningful))] };
}

const isBroken = (result: CheckResult) => isUnreliable(result) || /timed_out|could_not_run/.test(result.outcome);

/**
 * A broken check is a finding of its own, and experiments with it could only mislead. The other checks may still show a
 * fix. If they do not, nothing is held against it, since its tests may be in the broken one.
 */
async function despite(broken: CheckResult, submission: Submission, code: FileFacts[], meaningful: FileFacts[]) {
  const sound = { ...submission, after: submission.after.filter((result) => !isBroken(result)) };
  const showing = /fix|feature/.test(sound.kind) && sound.after.length > 0 && (await showFix(sound, code));
  if (showing && showing.by.length > 0 && showing.remarks.every(({ note }) => note))
    return { ...showing, remarks: [...showing.remarks, ...(await uncoveredFiles(sound, meaningful))] };
  const what = isUnreliable(broken) ? 'is flaky' : broken.outcome === 'timed_out' ? 'timed out' : 'could not run';
  return notShown(submission, `the check \`${broken.name}\` ${what}`, []);
}

const usualNames: Record<string, string> = {
  lint: 'lint(er|ing|s)?|format(ter|ting)?|warnings?|eslint|biome|prettier|ruff|flake8|clippy|vet',
  types: 'typ(es?|ing|ings)|type-?check\\w*|typescript|tsc|mypy|pyright',
  build: 'build(s|ing)?|compil\\w+',
};

export function isTaskAbout({ name, kind, failures }: CheckResult, task = ''): boolean {
  const words = new Set(task.toLowerCase().match(/[\w:/-]+/g));
  return (
    new RegExp(`\\b(ci|checks${usualNames[kind] ? `|${usualNames[kind]}` : ''})\\b`, 'i').test(task) ||
    [name, ...failures.map((failure) => failure.name)].some((each) => words.has(each.toLowerCase()))
  );
}

/** The checks other than tests that failed before the run, pass now, and are what the task is about. */
function mendedChecks({ round, before, task }: Submission): string[] {
  return before
    .filter((then) => then.kind !== 'test' && then.outcome === 'failed' && isTaskAbout(then, task))
    .filter((then) => resultFor(round.results, then)?.outcome === 'passed')
    .map(({ name }) => name);
}

async function showFix(submission: Submission, code: FileFacts[]): Promise<Showing> {
  const { kind, round, before, after } = submission;
  const fixed = after.flatMap((result) => fixedTests(result, resultFor(before, result)));
  const by = mendedChecks(submission);
  const remarks: Remark[] = [];
  const controls: Control[] = [];
  // With no source to take away, the baseline was the run without the change.
  if (!code.some(({ role }) => role === 'source')) {
    if (fixed.length > 0 && submission.analysis.files.some(({ oldTests }) => oldTests)) {
      const message = `${quoted(submission, fixed)} failed before the run, but no source changed, only the tests.`;
      return notShown(submission, 'only tests changed', [{ rule: 'inconclusive', message }]);
    }
    by.push(...fixed);
  } else {
    for (const real of after) {
      if (by.length > 0) break;
      const { shown, remark, control } = await failsWithout(submission, real);
      by.push(...shown);
      if (remark) remarks.push(remark);
      if (control) controls.push(control);
    }
  }
  const reach = await measureReach(submission, { tree: round.tree }, after, controls, by.length > 0);
  // A test or a check that failed before the run is the project's own word on what was wanted.
  const hollow =
    by.length > 0 && fixed.length === 0 && controls.length > 0 ? await hollowChange(submission, round.tree) : [];
  if (hollow.length > 0)
    return notShown(submission, 'its tests do not check what was asked for', [...hollow, ...remarksOnReach(reach)]);
  if (by.length > 0) {
    const verbs = by.length === 1 ? 'fails without it and passes' : 'fail without it and pass';
    const sentence = `The ${kind} is shown by ${quoted(submission, by)}, which ${verbs} with it${gapsIn(reach)}.`;
    return { by, remarks: [...remarksOnReach(reach), ...unmeasured(reach, true)], sentence, missed: reach.missed };
  }
  // The check that could not be tried may be the one with the run's tests, so what the others say is not held against it.
  const untried = remarks.filter(({ rule }) => rule === 'inconclusive');
  if (untried.length > 0)
    return notShown(submission, 'the tests could not be tried without it', [...untried, ...remarksOnReach(reach)]);
  const asked =
    code.length === 0
      ? `Only tests changed, which shows no ${kind}. A run that only adds tests needs kind: tests.`
      : 'No test fails without the change and passes with it.';
  const why = remarks.length > 0 ? remarks : missing(asked);
  return notShown(submission, `no test fails without it${gapsIn(reach)}`, [...why, ...remarksOnReach(reach)]);
}

function gapsIn({ unrun, unmeasured }: Reach): string {
  if (unrun.length > 0) return `; no test runs ${named(unrun)}`;
  return unmeasured.length > 0 ? `; whether tests run ${listed(unmeasured)} could not be measured` : '';
}

function unmeasured(reach: Reach, note: boolean): Remark[] {
  const message = `Whether the tests run ${listed(reach.unmeasured)} could not be measured.`;
  return reach.unmeasured.length > 0 ? [{ rule: 'inconclusive', message, note }] : [];
}

async function showRefactor(submission: Submission, code: FileFacts[]): Promise<Showing> {
  const { before, after, unshown } = submission;
  const inherited = await holdingUnshownFix(submission, code);
  if (inherited.length > 0) {
    const message = `Run ${unshown?.run} left a change in ${listed(inherited)} that was never shown, and a refactor cannot verify it. Undo or commit that first.`;
    return notShown(submission, 'it rests on a fix that was not', [{ rule: 'loosened-kind', message }]);
  }
  const suites = after.map((now) => resultFor(before, now) ?? now);
  const reach = await measureReach(submission, testsAsTheyWere(submission), suites, [], false);
  const remarks = [...remarksOnReach(reach), ...unmeasured(reach, false)];
  if (remarks.length > 0) return notShown(submission, `${gapsIn(reach).slice(2)}; no fix was shown either`, remarks);
  const altered = reach.missed.flatMap(({ file, line, alters }) => {
    const message = `A refactor keeps behaviour, but ${file}:${line} changes ${alters}, and no test runs that line.`;
    return alters ? [{ rule: 'changed-behaviour', file, line, message }] : [];
  });
  const changed = altered.length > 0 ? altered : await changedBehaviour(submission, suites);
  if (changed.length > 0) return notShown(submission, 'it changes behaviour, and no fix was shown either', changed);
  const isMeasured = submission.analysis.functions.length > 0;
  const by = after.filter(({ passed }) => passed || (passed === undefined && isMeasured)).map(({ name }) => name);
  if (by.length === 0)
    return notShown(submission, 'no test is known to have run', missing('No test is known to have run on the change.'));
  const sentence = `The refactor is shown by the tests as they were, which pass${isMeasured ? ' and run every changed function' : ''}; no fix was shown.`;
  return { by, remarks: [], sentence, missed: reach.missed };
}

/** Those of these files that began this run with an earlier run's unshown change in them, neither undone nor committed. */
async function holdingUnshownFix(
  { place, snapshots, base, unshown }: Submission,
  code: FileFacts[],
): Promise<string[]> {
  if (!unshown) return [];
  const since = await snapshots.changes(unshown.base, base).catch(() => []);
  const held: string[] = [];
  for (const { path } of since.filter(
    ({ path }) => unshown.files.includes(path) && code.some((file) => file.path === path),
  )) {
    const committed = await git({ cwd: place.root }, ['cat-file', 'blob', `HEAD:./${path}`]).catch(() => undefined);
    if (!committed || !(await snapshots.read(base, path))?.equals(committed)) held.push(path);
  }
  return held;
}

async function showTests(submission: Submission, code: FileFacts[]): Promise<Showing> {
  const source = code.filter(({ role }) => role === 'source').map(({ path }) => path);
  if (source.length > 0) {
    const message = `The run's kind is tests, but it also changed ${listed(source)}.`;
    return notShown(submission, 'source changed too', missing(message));
  }
  const contradicted = await contradictedExamples(submission, submission.round.tree);
  if (contradicted.length > 0) return notShown(submission, 'its tests do not check what was asked for', contradicted);
  const by: string[] = [];
  const idle: Remark[] = [];
  for (const now of submission.after) {
    const fresh = await newTestsRun(submission, now);
    const remarks = await emptyTests(submission, now, fresh);
    idle.push(...remarks);
    if (remarks.length === 0) by.push(...fresh);
  }
  if (by.length === 0 && idle.length > 0) return notShown(submission, 'no new test can fail', idle);
  if (by.length === 0) return notShown(submission, 'no new test ran', missing('No check runs the tests that changed.'));
  return {
    by,
    remarks: [],
    sentence: `Only tests changed, and ${quoted(submission, by)} ran and passed; no fix was shown.`,
  };
}
