import type { Finding } from '../checks/readers/reading.ts';
import { counted, listed } from '../wording.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { agedFailures, failsAnew, fixedTests, published } from './ages.ts';
import type { Evidence } from './evidence.ts';
import { isUnreliable, type Result, resultFor } from './result.ts';
import type { Round } from './round.ts';

/** A test's name says which it is. A rule's needs its file. */
function namesOf({ tests }: Result, findings: Finding[]): string {
  const names = new Set(tests.map(({ name }) => name));
  const labelOf = ({ name, file }: Finding) =>
    !file || names.has(name) || name.includes(file) ? name : `${name} in ${file}`;
  return listed([...new Set(findings.map(labelOf))]);
}

function reasonFor(result: Result, before: Result | undefined): string | undefined {
  const { name, outcome } = result;
  const failures = agedFailures(result, before);
  const fresh = failures.filter(({ age }) => age === 'new');
  switch (outcome) {
    case 'passed':
      return undefined;
    case 'flaky':
      return result.crowded
        ? undefined
        : `${name} is flaky: it failed and then passed on the same files (${namesOf(result, failures)}).`;
    case 'timed_out':
      return `${name} timed out${fresh.length === 0 ? ', as it did before the run. Raise check_timeout in .gatechart/config.json' : ''}.`;
    case 'could_not_run':
      return `${name} ${failsAnew(result, before) ? 'can no longer run' : 'could not run'}: ${failures[0]?.message}`;
    case 'failed': {
      const hidden = result.exit_code === 0 ? ', though it exits with 0' : '';
      if (!result.understood)
        return `${name} ${fresh.length > 0 ? 'fails' : 'fails as it did before the run'}${hidden}.`;
      if (fresh.length === 0)
        return `${name} has ${counted(failures.length, 'failure')} from before the run: ${namesOf(result, failures)}.`;
      return `${name} has ${counted(fresh.length, before ? 'new failure' : 'failure')}${hidden}: ${namesOf(result, fresh)}.`;
    }
  }
}

function notesOn({ results, baseline, ...round }: Round): string[] {
  const crowded = results.filter(({ outcome, crowded }) => outcome === 'flaky' && crowded);
  const rewritten = [...new Set([...(baseline?.written ?? []), ...round.rewritten])].filter((path) => !isOutput(path));
  return [
    ...crowded.map(
      (result) =>
        `${result.name} is flaky: it failed beside the other checks, then passed alone (${namesOf(result, result.findings)}).`,
    ),
    ...(rewritten.length > 0 ? [`Changed while the checks ran, so they ran again: ${listed(rewritten)}.`] : []),
    ...(results.some(({ confined }) => !confined) ? ['The checks ran unconfined, with no sandbox.'] : []),
    ...(results.length > 0 && !baseline ? ['There is no baseline, so every failure counts as new.'] : []),
  ];
}

/** The files that the run itself changed, documentation aside. */
export function changedCode({ changes, written }: Round): string[] {
  const byChecks = new Set(written);
  return changes.map(({ path }) => path).filter((path) => roleOf(path) !== 'doc' && !byChecks.has(path));
}

/** What the results show by themselves. That is never enough for `passed`. */
export function weigh(round: Round): Evidence {
  const pairs = round.results.map((result) => [result, resultFor(round.baseline?.results, result.name)] as const);
  const blamed = pairs.filter((pair) => failsAnew(...pair));
  const failing = round.results.some(({ outcome }) => outcome === 'failed');
  return {
    tree: round.tree,
    at: new Date().toISOString(),
    checks: pairs.map((pair) => published(...pair)),
    verdict: blamed.length > 0 ? 'failed' : failing ? 'old_failures' : 'unproven',
    reasons: [...new Set([...blamed, ...pairs])].flatMap((pair) => reasonFor(...pair) ?? []),
    notes: notesOn(round),
    code_changed: changedCode(round).length > 0,
    fixed: pairs.flatMap((pair) => (isUnreliable(pair[0]) ? [] : fixedTests(...pair))),
    suspect_files: [],
  };
}
