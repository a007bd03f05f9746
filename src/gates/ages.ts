import type { Failure } from '../checks/check.ts';
import { CheckResult } from './evidence.ts';
import { type Result, succeeded } from './result.ts';

const shownFailures = 20;

/** A test is known by its name. Anything else by its file and words, since numbers move with every edit. */
function identities({ tests, findings }: Result): string[] {
  const names = new Set(tests.map(({ name }) => name));
  const volatile = /\b(line |:)\d+|[\d.]+ ?m?s\b|0x[\da-f]+|\S*[\\/](tmp|temp|T)[\\/]\S*/gi;
  return findings.map(({ name, file, message }) =>
    names.has(name) ? name : JSON.stringify([name, file, message.replace(volatile, '')]),
  );
}

/** A result's failures, new ones first. Each failure of the baseline excuses one now; with no baseline, none is old. */
export function agedFailures(result: Result, before: Result | undefined): Failure[] {
  if (result.outcome !== 'failed') {
    return result.findings.map((finding) => ({ ...finding, age: before?.outcome === result.outcome ? 'old' : 'new' }));
  }
  const excuses = new Map<string, number>();
  for (const key of before?.outcome === 'failed' ? identities(before) : []) {
    excuses.set(key, (excuses.get(key) ?? 0) + 1);
  }
  const keys = identities(result);
  const failures = result.findings.map((finding, index): Failure => {
    const key = keys[index] ?? '';
    const left = excuses.get(key) ?? 0;
    excuses.set(key, left - 1);
    return { ...finding, age: left > 0 ? 'old' : 'new' };
  });
  const more = (result.failed ?? 0) - (before?.failed ?? 0);
  if (more > 0 && failures.every(({ age }) => age === 'old')) {
    failures.push({ name: result.name, message: `${more} more failed than before the run.`, age: 'new' });
  }
  return failures.toSorted((a, b) => a.age.localeCompare(b.age));
}

/** Whether the change is to blame. A tool that is missing is not its doing, unless the check ran before the change. */
export function failsAnew(result: Result, before: Result | undefined): boolean {
  if (succeeded(result) || (result.outcome === 'could_not_run' && !before)) return false;
  return agedFailures(result, before).some(({ age }) => age === 'new');
}

/** The tests that failed in the baseline and pass now. */
export function fixedTests(result: Result, before: Result | undefined): string[] {
  if (result.kind !== 'test' || before?.outcome !== 'failed') return [];
  const statuses = new Map(result.tests.map(({ name, status }) => [name, status]));
  const failing = new Set(result.findings.map(({ name }) => name));
  // Some runners name no passing test. Then it will do that the suite ran on, and skipped no more than it did.
  const listsPasses = result.tests.some(({ status }) => status === 'passed');
  const ranOn = (result.passed ?? 0) > (before.passed ?? 0) && (result.skipped ?? 0) <= (before.skipped ?? 0);
  const passes = (name: string) => !failing.has(name) && (listsPasses ? statuses.get(name) === 'passed' : ranOn);
  const failed = before.tests.filter(({ status }) => status === 'failed').map(({ name }) => name);
  // A suite that did not load, or whose runner is unknown, named no test.
  if (failed.length === 0) return result.outcome === 'passed' && !before.passed ? [result.command] : [];
  return [...new Set(failed.filter(passes))];
}

export function published(result: Result, before: Result | undefined): CheckResult {
  return CheckResult.parse({ ...result, failures: agedFailures(result, before).slice(0, shownFailures) });
}
