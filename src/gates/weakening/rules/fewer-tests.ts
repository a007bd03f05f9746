import { runOf, type TestRun, type Trial, type Weakening } from '../trial.ts';

/** Every test that ran before the change still runs. */
export function fewerTests({ before, after }: Trial): Weakening[] {
  return after.flatMap((now) => {
    const then = runOf(before, now.check);
    const reason = hiddenFailure(now) ?? (then && (lostTest(then, now) ?? lostCount(then, now)));
    return reason ? [{ reason }] : [];
  });
}

function hiddenFailure({ check, exitCode, failed }: TestRun): string | undefined {
  if (exitCode === 0 && failed)
    return `The check ${check.name} exits 0 although its runner reports ${tests(failed)} failing.`;
}

function lostTest(then: TestRun, now: TestRun): string | undefined {
  const ran = now.tests.filter(({ status }) => status !== 'skipped');
  if (ran.length === 0 || ran.length < (now.passed ?? 0)) return undefined;
  const stillRun = new Set(ran.map(({ name }) => steady(name)));
  const [first, ...others] = then.tests.filter(
    (test) => test.status !== 'skipped' && !isLoadFailure(test) && !stillRun.has(steady(test.name)),
  );
  if (!first) return undefined;
  const more = others.length > 0 ? `, nor ${others.length} more that it ran before` : '';
  return `The check ${now.check.name} no longer runs the test "${first.name}"${more}.`;
}

function lostCount(then: TestRun, now: TestRun): string | undefined {
  const count = ({ passed = 0, failed = 0 }: TestRun) => passed + failed;
  const name = now.check.name;
  if (count(now) < count(then)) return `The check ${name} ran ${tests(count(then))} before and runs ${count(now)} now.`;
  const [skippedThen, skippedNow] = [then.skipped ?? 0, now.skipped ?? 0];
  // A suite that did not load hid its skips too.
  if (skippedNow > skippedThen && count(then) > 0 && !then.tests.some(isLoadFailure))
    return `The check ${name} skipped ${tests(skippedThen)} before and skips ${skippedNow} now.`;
}

/** Runners report a suite that cannot be loaded as one failing test, named after its file. */
function isLoadFailure({ name, status }: TestRun['tests'][number]): boolean {
  return status === 'failed' && /\.([cm]?[jt]sx?|py)$|\[(build|setup) failed\]|_FailedTest|" hook\b/.test(name);
}

/** Line numbers, ports, times and generated ids differ from one run to the next. */
function steady(name: string): string {
  return name.replace(/[\da-f]*\d[\da-f]*/gi, '0');
}

function tests(count: number): string {
  return count === 1 ? '1 test' : `${count} tests`;
}
