import type { Failure } from '../checks/check.ts';
import { surplus } from '../collections.ts';
import { counted, listed } from '../wording.ts';
import { type CheckResult, isUnreliable, type Remark, succeeded, testsThat } from './evidence.ts';

// A check's result now, beside its result in the baseline.

/** Without what differs from one execution to the next: line numbers, times, addresses and temporary paths. */
export const withoutVolatile = (message: string) =>
  message.replace(
    /\b(line |:)\d+|[\d.]+ ?m?s\b|0x[\da-f]+|(\d{1,7}-)?\b[\da-f]{8,}\b|\S*[\\/](tmp|temp|T)[\\/]\S*/gi,
    '',
  );

/** A test is known by its name. Anything else by its file and words, since numbers move with every edit. */
function identified({ tests = [], failures }: CheckResult) {
  const names = new Set(tests.map(({ name }) => name));
  const keyOf = ({ name, file, message }: Failure) =>
    names.has(name) ? name : JSON.stringify([name, file, withoutVolatile(message)]);
  return failures.map((failure) => ({ failure, key: keyOf(failure) }));
}

/** A result's failures, new ones first. Each failure of the baseline excuses one now; with no baseline, none is old. */
export function comparedFailures(result: CheckResult, before: CheckResult | undefined): Failure[] {
  if (result.outcome !== 'failed') {
    return result.failures.map((failure) => ({ ...failure, age: before?.outcome === result.outcome ? 'old' : 'new' }));
  }
  const [old, now] = [before?.outcome === 'failed' ? identified(before) : [], identified(result)];
  const fresh = new Set(surplus(old, now, ({ key }) => key));
  const failures = now.map((each): Failure => ({ ...each.failure, age: fresh.has(each) ? 'new' : 'old' }));
  const more = (result.failed ?? 0) - (before?.failed ?? 0);
  if (more > 0 && failures.every(({ age }) => age === 'old')) {
    failures.push({ name: result.name, message: `${more} more failed than before the run.`, age: 'new' });
  }
  return failures.toSorted((a, b) => a.age.localeCompare(b.age));
}

/** Whether the change is to blame. A tool that is missing is not its doing, unless the check ran before the change. */
export function hasNewFailure(result: CheckResult, before: CheckResult | undefined): boolean {
  if (succeeded(result) || (result.outcome === 'could_not_run' && !before)) return false;
  return comparedFailures(result, before).some(({ age }) => age === 'new');
}

/** The tests that fail by name in `result`, and did not in `before`. */
export function newlyFailing(result: CheckResult, before: CheckResult | undefined): string[] {
  const old = new Set(before && testsThat('failed', before));
  return testsThat('failed', result).filter((name) => !old.has(name));
}

/** Whether `other` has failures that `before` did not, and all of them are tests that pass in `result`. */
export function passesWhatFailed(result: CheckResult, other: CheckResult, before: CheckResult | undefined): boolean {
  const passing = new Set(testsThat('passed', result));
  const fresh = before ? comparedFailures(other, before).filter(({ age }) => age === 'new') : [];
  return fresh.length > 0 && fresh.every(({ name }) => passing.has(name));
}

/** The tests that failed in `before` and pass in `result`. */
export function fixedTests(result: CheckResult, before: CheckResult | undefined): string[] {
  if (result.kind !== 'test' || before?.outcome !== 'failed' || isUnreliable(result)) return [];
  const failed = testsThat('failed', before);
  // A suite that did not load, or whose runner is unknown, named no test.
  if (failed.length === 0) return result.outcome === 'passed' && !before.passed ? [result.command] : [];
  const passing = new Set(testsThat('passed', result));
  const failing = new Set(result.failures.map(({ name }) => name));
  // Some runners name no passing test. Then it will do that the suite ran on, and skipped no more than it did.
  const ranOn = (result.passed ?? 0) > (before.passed ?? 0) && (result.skipped ?? 0) <= (before.skipped ?? 0);
  return [...new Set(failed.filter((name) => !failing.has(name) && (passing.size > 0 ? passing.has(name) : ranOn)))];
}

/** A test's name says which it is. A lint rule's name needs its file. */
function namesOf({ tests = [] }: CheckResult, failures: Failure[]): string {
  const names = new Set(tests.map(({ name }) => name));
  const labelOf = ({ name, file }: Failure) =>
    !file || names.has(name) || name.includes(file) ? name : `${name} in ${file}`;
  return listed([...new Set(failures.map(labelOf))]);
}

const isBlocked = ({ outcome, needs, denied }: CheckResult) => outcome === 'failed' && (needs ?? denied) !== undefined;

function whatHappened(result: CheckResult, before: CheckResult | undefined): string {
  const failures = comparedFailures(result, before);
  const fresh = failures.filter(({ age }) => age === 'new');
  if (result.outcome === 'flaky') {
    const how = result.passed_alone
      ? 'beside the other checks, then passed alone'
      : 'and then passed on the same files';
    return `is flaky: it failed ${how} (${namesOf(result, failures)}).`;
  }
  if (result.outcome === 'timed_out') {
    return `timed out${fresh.length === 0 ? ', as it did before the run. Raise check_timeout in .gatechart/config.json' : ''}.`;
  }
  if (result.outcome === 'could_not_run') {
    return `${hasNewFailure(result, before) ? 'can no longer run' : 'could not run'}: ${failures[0]?.message}`;
  }
  if (fresh.length === 0 && isBlocked(result))
    return `fails in the sandbox, which refused it something: ${namesOf(result, failures)}.`;
  const hidden = result.exit_code === 0 ? ', though it exits with 0' : '';
  if (!result.understood) return `${fresh.length > 0 ? 'fails' : 'fails as it did before the run'}${hidden}.`;
  if (fresh.length === 0)
    return `has ${counted(failures.length, 'failure')} from before the run: ${namesOf(result, failures)}.`;
  return `has ${counted(fresh.length, before ? 'new failure' : 'failure')}${hidden}: ${namesOf(result, fresh)}.`;
}

const rules = { failed: 'old-failures', flaky: 'flaky-check', timed_out: 'timed-out', could_not_run: 'could-not-run' };

/** What there is to say of a check that did not simply pass. */
export function remarksOnResult(result: CheckResult, before: CheckResult | undefined): Remark[] {
  if (result.outcome === 'passed') return [];
  const rule = hasNewFailure(result, before)
    ? 'new-failures'
    : rules[isBlocked(result) ? 'could_not_run' : result.outcome];
  return [
    { rule, check: result.name, message: `${result.name} ${whatHappened(result, before)}`, note: result.passed_alone },
  ];
}
