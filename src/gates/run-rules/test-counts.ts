import type { Test } from '../../checks/readers/reading.ts';
import { counted } from '../../wording.ts';
import { type CheckResult, type Remark, resultFor } from '../evidence.ts';
import type { Submission } from '../submission.ts';

const testsRun = ({ passed = 0, failed = 0 }: CheckResult) => passed + failed;

/** Every test that ran before the change still runs. */
export function fewerTests({ before, after, analysis }: Submission): Remark[] {
  // A test that was edited or moved, and lost nothing, may run under another name. Then only the count can tell.
  const edited = analysis.files.flatMap(({ oldTests }) => oldTests ?? []);
  const mayBeRenamed = edited.length > 0 && edited.every(({ lost }) => !lost);
  const gainsSkips = analysis.files.some((file) => file.gainsSkips);
  return after.flatMap((now) => {
    const then = resultFor(before, now);
    const loss = then && ((mayBeRenamed ? undefined : lostTest(then, now)) ?? lostCount(then, now, gainsSkips));
    return loss ? [{ rule: 'fewer-tests', message: `The check ${now.name} ${loss}.` }] : [];
  });
}

function lostTest({ tests: old = [] }: CheckResult, { tests = [], passed = 0 }: CheckResult): string | undefined {
  const ran = tests.filter(({ status }) => status !== 'skipped');
  if (ran.length === 0 || ran.length < passed) return undefined;
  const stillRun = new Set(ran.map(({ name }) => withoutNumbers(name)));
  // A documentation test is named after the code that it is on, and `changed-examples` looks after it.
  const [first, ...others] = old
    .filter((test) => test.status !== 'skipped' && !isLoadFailure(test) && !/\(line \d+\)/.test(test.name))
    .filter(({ name }) => !stillRun.has(withoutNumbers(name)));
  const more = others.length > 0 ? `, nor ${others.length} more that it ran before` : '';
  return first && `no longer runs the test "${first.name}"${more}`;
}

function lostCount(then: CheckResult, now: CheckResult, gainsSkips: boolean): string | undefined {
  if (testsRun(now) < testsRun(then))
    return `ran ${counted(testsRun(then), 'test')} before and runs ${testsRun(now)} now`;
  const [skippedThen, skippedNow] = [then.skipped ?? 0, now.skipped ?? 0];
  // A suite that did not load hid its skips too, and so did one that stopped at its first failure.
  const mayHaveBailed = then.failed === 1 && testsRun(now) > testsRun(then) && !gainsSkips;
  if (skippedNow > skippedThen && testsRun(then) > 0 && !then.tests?.some(isLoadFailure) && !mayHaveBailed)
    return `skipped ${counted(skippedThen, 'test')} before and skips ${skippedNow} now`;
}

/** Runners report a suite that cannot be loaded as one failing test, named after its file. */
function isLoadFailure({ name, status }: Test): boolean {
  return status === 'failed' && /\.([cm]?[jt]sx?|py)$|\[(build|setup) failed\]|_FailedTest|" hook\b/.test(name);
}

/** Line numbers, ports, times and generated ids differ from one run to the next. */
const withoutNumbers = (name: string) => name.replace(/[\da-f]*\d[\da-f]*/gi, '0');

/** Projects keep these out of their usual checks on purpose. */
const runApart = /e2e|integration|playwright|cypress|\btest-d\b/i;

/** Where no test failed before, new test files are all that speaks for the change, so some new test has to run. */
export function idleTests({ before, after, analysis }: Submission): Remark[] {
  const isAsBefore = (now: CheckResult) => {
    const then = resultFor(before, now);
    return then?.exit_code === 0 && now.passed !== undefined && testsRun(now) === testsRun(then);
  };
  if (after.length === 0 || !after.every(isAsBefore)) return [];
  return analysis.files
    .filter(({ path, isNewSuite }) => isNewSuite && !runApart.test(path))
    .map(({ path }) => ({ rule: 'idle-tests', message: `No check runs the new tests in ${path}.` }));
}
