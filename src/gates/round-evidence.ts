import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Check, Failure } from '../checks/check.ts';
import { groupBy } from '../collections.ts';
import { limits } from '../limits.ts';
import { listed } from '../wording.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { comparedFailures, fixedTests, remarksOnResult } from './comparison.ts';
import { unreachable } from './describe.ts';
import { CheckResult, type Evidence, type Finding, type Remark, resultFor, verdictOf } from './evidence.ts';
import { changedCode, type Round } from './round.ts';
import { type GateSetup, logsOf } from './run-check.ts';

// From a round of checks, and what the rules said of it, to the evidence that a run keeps.

export const baselineOf = (round: Round, check: Check) => resultFor(round.baseline?.results, check);

export const remarksOnResults = (round: Round) =>
  round.results
    .flatMap((result) => remarksOnResult(result, baselineOf(round, result)))
    .sort((a, b) => Number(b.rule === 'new-failures') - Number(a.rule === 'new-failures'));

export const mostKept = 20;

/** Evidence from a round's results and what was said of them. Only the rules can make its verdict `passed`. */
export async function evidenceOf(setup: GateSetup, round: Round, all = remarksOnResults(round)): Promise<Evidence> {
  const remarks = firstOfEachRule(all);
  const findings = await identified(
    setup,
    round.tree,
    remarks.filter(({ note }) => !note),
  );
  return {
    tree: round.tree,
    at: new Date().toISOString(),
    checks: round.results.map((result) => ({
      ...CheckResult.parse({ ...result, tests: undefined }),
      ...firstFailures(setup, result, comparedFailures(result, baselineOf(round, result))),
    })),
    findings,
    verdict: findings.length > 0 ? verdictOf(findings) : 'unproven',
    reasons: findings.map(({ message }) => message),
    notes: [...remarks.filter(({ note }) => note).map(({ message }) => message), ...notesOn(setup, round)],
    code_changed: changedCode(setup, round).length > 0,
    fixed: round.results.flatMap((result) => fixedTests(result, baselineOf(round, result))),
    shown_by: [],
    suspect_files: [],
  };
}

/** The run's document is rewritten at every step, so a long list goes beside the check's log instead. */
function firstFailures({ runDir }: GateSetup, { log }: CheckResult, failures: Failure[]) {
  if (failures.length <= mostKept) return { failures };
  const all_failures = `${log}.failures.json`;
  mkdirSync(logsOf(runDir), { recursive: true });
  writeFileSync(join(logsOf(runDir), all_failures), JSON.stringify(failures));
  return { failures: failures.slice(0, mostKept), all_failures };
}

/** A rule that has much to say, as of a change to thousands of files, says the rest in one remark. */
function firstOfEachRule(remarks: Remark[]): Remark[] {
  return [...groupBy(remarks, ({ rule, note }) => `${rule} ${Boolean(note)}`).values()].flatMap((group) => {
    const [next, ...rest] = group.slice(mostKept);
    if (!next || rest.length === 0) return group;
    const message = `${next.message} There are ${rest.length} more like it.`;
    return [...group.slice(0, mostKept), { rule: next.rule, note: next.note, weakens: next.weakens, message }];
  });
}

/** A finding about one file keeps its id while that file's change stays the same; any other, while the whole change does. */
async function identified({ place, runDir, base }: GateSetup, tree: string, remarks: Remark[]): Promise<Finding[]> {
  const files = remarks.flatMap(({ file }) => file ?? []);
  const most = { each: limits.fileBytes, total: Infinity };
  const [before, after] = await Promise.all(
    [base, tree].map((each) => openSnapshots(place, runDir).readAll(each, files, most)),
  );
  const findings = new Map<string, Finding>();
  for (const { rule, file, line, message, weakens, check } of remarks) {
    const hash = createHash('sha256').update(JSON.stringify([rule, file, message]));
    hash.update(before?.get(file ?? '') ?? base).update('\0');
    const id = hash
      .update(after?.get(file ?? '') ?? tree)
      .digest('hex')
      .slice(0, 12);
    findings.set(id, { id, rule, file, line, message, weakens, check });
  }
  return [...findings.values()];
}

const packagesChanged = 'The checks fail on the base too, but with packages that the change may have chosen';

function notesOn({ judging }: GateSetup, { results, apart, baseline, rewritten }: Round): string[] {
  const source = [...new Set([...(baseline?.written ?? []), ...rewritten])].filter((path) => !isOutput(path));
  return [
    ...(source.length > 0 ? [`Changed while the checks ran, so they ran again: ${listed(source)}.`] : []),
    ...results.flatMap(unreachable),
    ...results.flatMap(({ name, partial }) =>
      partial ? `Only the likeliest tests of ${name} ran, since they fail.` : [],
    ),
    ...(apart.length > 0
      ? [
          `Did not pass before the run either, and are guesses or checks that the change cannot affect: ${listed(apart)}.`,
        ]
      : []),
    ...(results.some(({ confined }) => !confined) ? ['The checks ran unconfined, with no sandbox.'] : []),
    ...(results.length > 0 && !baseline
      ? [`${judging ? packagesChanged : 'There is no baseline'}, so every failure counts as new.`]
      : []),
  ];
}
