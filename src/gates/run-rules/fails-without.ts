import { posix } from 'node:path';
import type { Check } from '../../checks/check.ts';
import { groupBy } from '../../collections.ts';
import { listed } from '../../wording.ts';
import { languageOf } from '../../workspace/files/classify.ts';
import { contains } from '../../workspace/files/projects.ts';
import { fixedTests } from '../comparison.ts';
import { type CheckResult, type Remark, resultFor, testsThat } from '../evidence.ts';
import type { Variant } from '../experiments.ts';
import { type Analysis, emptied } from '../rules/analysis.ts';
import { changedTests, type Laboratory, type Submission } from '../submission.ts';
import { ownCommand } from './nearby.ts';
import { type Control, findControl, narrowed, onlyTests, runTests, type Steps } from './suites.ts';

/** What one test check says of a fix or a feature. */
export interface Answer {
  /** Its tests that fail without the change and pass with it; the check itself, where its runner names none. */
  shown: string[];
  /** Why there are none. */
  remark?: Remark;
  control?: Control;
}

type Functions = Analysis['functions'];

const notShown = (message: string): Answer => ({ shown: [], remark: { rule: 'not-shown', message } });

function inconclusive({ name }: CheckResult, what: string): Answer {
  const message = `The check ${name} ${what}, so the change is neither shown nor at fault.`;
  return { shown: [], remark: { rule: 'inconclusive', message } };
}

/** The run's tests and set-up, on its source as it was. A moved file is at both places, so that imports still load. */
export async function oldCode({ analysis, snapshots, base, round }: Submission): Promise<Variant> {
  const source = analysis.files.filter(({ role, nature }) => /source|doc/.test(role) && nature !== 'manifest');
  const rewritten = new Map<string, string>();
  for (const [from, to] of analysis.movedFiles) {
    const old = source.some(({ path }) => path === to) && (await snapshots.read(base, from));
    if (old) rewritten.set(to, old.toString());
  }
  for (const { path, withNewTests } of source) if (withNewTests !== undefined) rewritten.set(path, withNewTests);
  return { tree: round.tree, swapped: { paths: source.map(({ path }) => path), from: base }, rewritten };
}

/** The files of a check that hold the run's tests and those that it `fixed`. None, if some cannot be placed. */
export function testFilesFor(
  { analysis }: Laboratory,
  { cwd }: Check,
  before: CheckResult | undefined,
  fixed: string[],
) {
  const written = changedTests(analysis).flatMap(({ path }) => (contains(cwd, path) ? path : []));
  const failedIn = before?.failures.filter(({ name }) => fixed.includes(name)).map(({ file = '' }) => file) ?? [];
  return fixed.length === 0 || failedIn.length > 0 ? [...new Set([...written, ...failedIn])] : [];
}

/** Whether the run's tests, or those that failed before it, fail without the change and pass with it. */
export async function failsWithout(
  submission: Submission,
  real: CheckResult,
  onTry?: (steps: Steps) => void,
): Promise<Answer> {
  const before = resultFor(submission.before, real);
  const fixed = fixedTests(real, before);
  const written = changedTests(submission.analysis).filter(({ path }) => contains(real.cwd, path));
  const mayHaveDocTests = /cargo|pytest/.test(real.runner ?? '') && (real.passed ?? 0) > (before?.passed ?? 0);
  if (written.length === 0 && fixed.length === 0 && !mayHaveDocTests) return { shown: [] };

  const { tree } = submission.round;
  // Tests that are picked by name can show a change. That they do not says nothing, since some may have been missed.
  const own = ownCommand(submission, real, before, fixed);
  const command = narrowed(submission, real, testFilesFor(submission, real, before, fixed));
  const quick =
    own && own !== command && (await findControl(submission, tree, real, { command: own, orWhole: false, onTry }));
  const answer = quick && (await onOldCode({ submission, real, control: quick, fixed }));
  if (answer && (!answer.remark || (answer.remark.rule === 'inconclusive' && fixed.length === 0)))
    return { ...answer, control: quick };

  const control = await findControl(submission, tree, real, { command, orWhole: true, onTry });
  // The project's own results are enough where the very same tests failed before.
  if (!control && written.length === 0 && fixed.length > 0) return { shown: fixed };
  if (!control) return inconclusive(real, 'cannot run in a copy of the project');
  return { ...(await onOldCode({ submission, real, control, fixed })), control };
}

/** One check's experiments on one change. */
interface Attempt {
  submission: Submission;
  real: CheckResult;
  control: Control;
  /** Its tests that failed before the run and pass now. */
  fixed: string[];
}

async function onOldCode(attempt: Attempt): Promise<Answer> {
  const { submission, real, control, fixed } = attempt;
  const old = await oldCode(submission);
  const result = await runTests(submission, old, control.steps);
  if (result.outcome === 'timed_out') return inconclusive(real, 'timed out without the change');
  if (result.outcome === 'could_not_run') return inconclusive(real, 'could not run without the change');

  const failing = failuresBeyond(result, control.result);
  const candidates = [...failing, ...absentFrom(result, control.result)];
  if (candidates.length === 0) {
    const isUntouched = fixed.length > 0 && changedTests(submission.analysis).length === 0;
    if (!isUntouched) return passesAnyway(real);
    return inconclusive(real, `is flaky: ${listed(fixed)} failed before the run, but not in a copy of those files`);
  }
  const called = await newFunctionsCalled(submission, result);
  if (failing.length > 0 && called.length === 0) return confirmed(attempt, failing, old);

  // These tests may have failed only for want of a name to import, which shows nothing.
  const before = resultFor(submission.before, real);
  const passedBefore = new Set(before && testsThat('passed', before));
  const fresh = candidates.filter((name) => !passedBefore.has(name));
  if (called.length > 0) return withEmptied(attempt, called, fresh.length > 0 ? fresh : candidates);
  return withOldFunctions(attempt, fresh, old);
}

const passesAnyway = ({ name }: CheckResult) =>
  notShown(`The run's tests pass without the change too, in the check ${name}.`);

/** For tests that do not load on the old code: keeps the new names, and puts only the changed functions back. */
async function withOldFunctions(attempt: Attempt, newTests: string[], old: Variant): Promise<Answer> {
  const { submission, real, control } = attempt;
  const { analysis, snapshots, base, round } = submission;
  const undoing = await submission.analyseUndoing();
  const edited = analysis.functions.filter(({ isNew }) => !isNew);
  const rewritten = new Map<string, string>();
  for (const [file, own] of groupBy(edited, (each) => each.file)) {
    const [was = [], lines = []] = await Promise.all(
      [base, round.tree].map(async (tree) => String(await snapshots.read(tree, file)).split('\n')),
    );
    const outermost = own.filter(
      (each) => !own.some(({ line, lastLine }) => line < each.line && each.line <= lastLine),
    );
    for (const { name, line, lastLine } of outermost.toSorted((a, b) => b.line - a.line)) {
      const earlier = undoing.functions.find((each) => each.file === file && each.name === name);
      if (earlier) lines.splice(line - 1, lastLine - line + 1, ...was.slice(earlier.line - 1, earlier.lastLine));
    }
    rewritten.set(file, lines.join('\n'));
  }
  const variant = { tree: round.tree, rewritten };
  const result = edited.length > 0 ? await runTests(submission, variant, control.steps) : control.result;
  const failing = failuresBeyond(result, control.result);
  if (failing.length > 0) return confirmed(attempt, failing, variant);

  // They do not compile beside the rest, or crash the runner.
  const isUnusable = absentFrom(result, control.result).length > 0;
  if (isUnusable && newTests.length === 0) return inconclusive(real, 'cannot run its edited tests without the change');
  const functions = isUnusable ? analysis.functions : analysis.functions.filter(({ isNew }) => isNew);
  if (functions.length > 0) return withEmptied(attempt, functions, newTests);
  // What is left is a change to values, which cannot be emptied.
  const isValueChange = edited.length === 0 || undoing.probes.some((probe) => probe.function === undefined);
  return isValueChange && newTests.length > 0 ? confirmed(attempt, newTests, old) : passesAnyway(real);
}

/** Which of these tests fail when the functions are there, but do nothing. */
async function withEmptied(attempt: Attempt, functions: Functions, tests: string[]): Promise<Answer> {
  const { submission, real, control } = attempt;
  const variant = { tree: submission.round.tree, rewritten: emptied(submission.analysis, functions) };
  const steps = onlyTests(control.steps, tests);
  const result = await runTests(submission, variant, steps);
  // Without a compiler, and with a linter that let the probes through, a suite that breaks off has crashed on the result.
  const isInterpreted = functions.every(({ file }) => /JavaScript|Python/.test(languageOf(file) ?? ''));
  const absent = result.outcome === 'failed' ? absentFrom(result, control.result) : [];
  const hasCrashed = isInterpreted && control.reached.length > 0;
  const broken = [...failuresBeyond(result, control.result), ...(hasCrashed ? absent : [])];
  const shown = tests.filter((name) => broken.includes(name));
  if (shown.length > 0) return confirmed({ ...attempt, control: { ...control, steps } }, shown, variant);

  const how = `with ${listed(functions.map(({ name }) => `\`${name}\``))} emptied`;
  if (result.outcome === 'timed_out') return inconclusive(real, `timed out ${how}`);
  if (result.outcome === 'could_not_run' || absent.length > 0) return inconclusive(real, `could not run ${how}`);
  return notShown(`The run's tests still pass ${how}, so they do not check what it does.`);
}

/** A failure counts once it has been seen twice: in the baseline and in a copy, or in two copies. */
async function confirmed(
  { submission, real, control, fixed }: Attempt,
  names: string[],
  variant: Variant,
): Promise<Answer> {
  const known = names.filter((name) => fixed.includes(name === real.name ? real.command : name));
  if (known.length > 0) return { shown: names };
  const again = await runTests(submission, variant, control.steps);
  const notPassing = [...failuresBeyond(again, control.result), ...absentFrom(again, control.result)];
  const shown = again.outcome === 'failed' ? names.filter((name) => notPassing.includes(name)) : [];
  return shown.length > 0 ? { shown } : inconclusive(real, `is flaky without the change (${listed(names)})`);
}

/** The tests that fail in `result` and pass in `control`. Where the runner is unknown, the check stands for them all. */
function failuresBeyond(result: CheckResult, control: CheckResult): string[] {
  if (result.outcome !== 'failed') return [];
  if (control.passed === undefined) return [control.name];
  const [passing, failing] = [new Set(testsThat('passed', control)), new Set(testsThat('failed', control))];
  const passes = (name: string) => (passing.size > 0 ? passing.has(name) : !failing.has(name));
  return [...new Set(testsThat('failed', result).filter(passes))];
}

/** The tests that pass in `control` and did not run in `result`: they did not exist, compile or load. */
function absentFrom(result: CheckResult, control: CheckResult): string[] {
  // A documentation test is named by its line.
  const placeless = (name: string) => name.replace(/\(line \d+\)/, '');
  const ran = new Set(result.tests?.map(({ name }) => placeless(name)));
  const passing = testsThat('passed', control);
  const ranFewer = (result.passed ?? 0) + (result.failed ?? 0) < (control.passed ?? 0);
  if (result.outcome === 'passed' && !ranFewer) return [];
  const absent = [...new Set(passing.filter((name) => !ran.has(placeless(name))))];
  return absent.length === 0 && ranFewer ? [control.name] : absent;
}

/** The new functions that the run's tests name, or that the tests missed on the old code. */
async function newFunctionsCalled(submission: Submission, onOld: CheckResult): Promise<Functions> {
  const { analysis, snapshots, base, round } = submission;
  const tests = changedTests(analysis);
  const files = tests.filter(({ withNewTests }) => withNewTests === undefined).map(({ path }) => path);
  const added = (await snapshots.diff(base, round.tree, files)).match(/^\+(?!\+\+ ).*/gm) ?? [];
  const texts = [
    ...added,
    ...tests.map(({ withNewTests = '' }) => withNewTests),
    ...onOld.failures.map(({ message }) => message),
  ];
  const words = new Set(texts.join('\n').match(/[\w$]+/g));
  const newFiles = new Set(analysis.files.filter(({ kind }) => kind === 'added').map(({ path }) => path));
  return analysis.functions.filter(({ name, file, isNew }) => {
    const own = name.split(/[.:]+/).findLast((part) => !/^(constructor|__init__)$/.test(part)) ?? name;
    const moduleWords = newFiles.has(file) ? posix.parse(file).name.split(/[^\w$]+/) : [''];
    return isNew && (words.has(own) || moduleWords.every((word) => words.has(word)));
  });
}
