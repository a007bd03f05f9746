import { fixedTests } from '../comparison.ts';
import { type CheckResult, resultFor, succeeded } from '../evidence.ts';
import type { Submission } from '../submission.ts';
import { testFilesFor } from './fails-without.ts';
import { ownCommand } from './nearby.ts';
import { narrowed, runProbed, runTests, wholeSuite } from './suites.ts';

/**
 * The results from before the change, less the failures that being in a copy may have caused. Those would pass in the
 * project, and so be taken for something that the change fixed. A failure stays if it is gone from a copy of the new code too.
 */
export async function withoutCopyFaults(submission: Submission): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  const reader = { ...submission, trials: submission.trials.forAnotherReader() };
  for (const then of submission.before) {
    const now = resultFor(submission.round.results, then);
    const isInDoubt = then.in_copy && then.outcome === 'failed' && now && !now.in_copy;
    results.push(isInDoubt ? await checked(reader, then, now) : then);
  }
  return results;
}

async function checked(submission: Submission, then: CheckResult, now: CheckResult): Promise<CheckResult> {
  const goneIn = (result: CheckResult) =>
    now.kind === 'test'
      ? fixedTests({ ...result, command: now.command }, then)
      : succeeded(result)
        ? [now.command]
        : [];
  let doubted = goneIn(now);
  if (doubted.length === 0) return then;

  const command = narrowed(submission, now, testFilesFor(submission, now, then, doubted)) ?? now.command;
  const steps = wholeSuite(submission, { ...now, command });
  const variant = { tree: submission.round.tree };
  // Showing the change takes the same probed run, so it costs nothing. But a linter may reject the probes.
  const isProbed = now.kind === 'test' && submission.analysis.probes.length > 0;
  const own = wholeSuite(submission, { ...now, command: ownCommand(submission, now, then, doubted) ?? command });
  const probed = isProbed ? goneIn((await runProbed(submission, variant, own)).result) : [];
  doubted = doubted.filter((name) => !probed.includes(name));
  const plain = doubted.length > 0 ? goneIn(await runTests(submission, variant, steps)) : [];
  doubted = doubted.filter((name) => !plain.includes(name));
  if (doubted.length === 0) return then;

  const isKept = ({ name }: { name: string }) => !doubted.includes(name) && !doubted.includes(now.command);
  const failures = then.failures.filter(isKept);
  const failed = then.failed && Math.max(0, then.failed - doubted.length);
  const rest = { ...then, failures, failed, tests: then.tests?.filter(isKept) };
  return failures.length > 0 ? rest : { ...rest, outcome: 'passed', exit_code: 0 };
}
