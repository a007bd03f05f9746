import type { FileFacts } from '../../rules/analysis.ts';
import { runOf, type TestRun, type Trial, type Weakening } from '../trial.ts';

/** Projects keep these out of their usual checks on purpose. */
const runApart = /e2e|integration|playwright|cypress|\btest-d\b/i;

/** Where no test failed before, new test files are all that speaks for the change, so some new test has to run. */
export function idleTests({ before, after }: Trial, edits: FileFacts[]): Weakening[] {
  const count = ({ passed = 0, failed = 0 }: TestRun) => passed + failed;
  const isAsBefore = (now: TestRun) => {
    const then = runOf(before, now.check);
    return then?.exitCode === 0 && now.passed !== undefined && count(now) === count(then);
  };
  if (after.length === 0 || !after.every(isAsBefore)) return [];
  return edits
    .filter(({ path, isNewSuite }) => isNewSuite && !runApart.test(path))
    .map(({ path }) => ({ reason: `No check runs the new tests in ${path}.` }));
}
