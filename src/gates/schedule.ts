import { availableParallelism } from 'node:os';
import type { Check } from '../checks/check.ts';
import { allFinished } from '../collections.ts';
import { languageOf, type RoleGlobs, roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { latestSnapshot, Snapshot } from '../workspace/history/capture.ts';
import { openLedger } from '../workspace/history/ledger.ts';
import { type Change, openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { hasNewFailure, passesWhatFailed } from './comparison.ts';
import { type CheckResult, isBuild, resultFor, succeeded } from './evidence.ts';
import { inCopyOf } from './in-copy.ts';
import type { GateSetup, Shortcut } from './run-check.ts';

// Running checks on the project itself: in which order, and what becomes of the files that they write.

interface Plan {
  run(check: Check): Promise<CheckResult>;
  /** Whether a failed build makes the other checks pointless. */
  stopsAfter(build: CheckResult): boolean;
  /** Whether a failure seen beside other checks is worth running again alone. */
  retries(result: CheckResult): boolean;
  baseline?: CheckResult[];
  shortcut?: Shortcut;
}

/** The result of a check that failed and was run again on the same files. Passing now makes it flaky. */
export function afterRetry(first: CheckResult, second: CheckResult, passed_alone: boolean, before?: CheckResult) {
  const failures = first.failures.filter(({ name }) => !second.failures.some((again) => again.name === name));
  const flaky: CheckResult = { ...second, outcome: 'flaky', failures, log: first.log };
  if (succeeded(second)) return { ...flaky, passed_alone };
  // So does failing in other tests, unless those are old failures and the first were only for want of running alone.
  const isChance =
    passesWhatFailed(second, first, before) &&
    (hasNewFailure(second, before) ? passesWhatFailed(first, second, before) : !passed_alone);
  return isChance ? flaky : { ...second, confirmed: true };
}

async function runTogether(checks: Check[], run: Plan['run']): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  const queue = checks.entries();
  const worker = async () => {
    for (const [index, check] of queue) results[index] = await run(check);
  };
  await allFinished(Array.from({ length: Math.max(4, availableParallelism()) }, worker));
  return results;
}

/** Builds one at a time, then the rest together. Those may share a port or a folder, so a failure is confirmed alone. */
export async function runInOrder(checks: Check[], plan: Plan): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const build of checks.filter(isBuild)) results.push(await plan.run(build));
  if (results.some(plan.stopsAfter)) return results;
  const failed = await plan.shortcut?.(plan.run);
  if (failed) return [...results, { ...failed, partial: true }];

  const others = checks.filter(({ kind }) => kind !== 'build');
  const first = await runTogether(others, plan.run);
  for (const [index, check] of others.entries()) {
    const result = first[index];
    if (!result) continue;
    const retried = others.length > 1 && result.outcome === 'failed' && plan.retries(result);
    results.push(retried ? afterRetry(result, await plan.run(check), true, resultFor(plan.baseline, check)) : result);
  }
  return results;
}

/** The current tree, and how it differs from `from`, once the new files that `unwanted` picks are left out for good. */
export async function snapshotWithout(
  snapshots: Snapshots,
  from: string,
  unwanted: (path: string) => boolean,
  justTaken?: string,
): Promise<{ tree: string; changes: Change[] }> {
  const tree = justTaken ?? (await snapshots.take());
  const changes = tree === from ? [] : await snapshots.changes(from, tree);
  const aside = changes.filter(({ kind, path }) => kind === 'added' && unwanted(path)).map(({ path }) => path);
  if (aside.length === 0) return { tree, changes };
  await snapshots.setAside(aside);
  return snapshotWithout(snapshots, from, () => false);
}

const lockfile = /(\.lockb?|[.-]lock\.(json|yaml)|go\.(work\.)?sum)$/;

/**
 * Whether a file that appeared while checks ran is taken for their output. A test or a setting never is, since a person
 * or an agent may have saved it just then. Nor is source, unless there is a build to have generated it.
 */
function isByProduct(path: string, hasBuild: boolean, roles?: RoleGlobs): boolean {
  if (isOutput(path) || lockfile.test(path)) return true;
  return !['test', 'setup'].includes(roleOf(path, roles)) && (hasBuild || !languageOf(path));
}

interface Outcome {
  /** The tree once the checks were done. */
  tree: string;
  results: CheckResult[];
  /** Files of that tree which changed while they ran. */
  written: string[];
  /** Those, build output aside, which changed the second time too. */
  unstable: string[];
}

/** Runs checks on the project, whose snapshot `start` has just been taken. If they rewrite its source, they run once more, so that the results are for the final files. */
export async function runOnProject(
  setup: GateSetup,
  start: string,
  run: (guarded: GateSetup, again: boolean) => Promise<CheckResult[]>,
): Promise<Outcome> {
  const { place, runDir, checks, config } = setup;
  const [snapshots, ledger] = [openSnapshots(place, runDir), openLedger(place, runDir)];
  const hasBuild = checks.some(isBuild);
  const snapshot = (from: string, justTaken?: string) => {
    const touched = new Set(ledger.touched());
    const unwanted = (path: string) => isByProduct(path, hasBuild, config.roles) && !touched.has(path);
    return snapshotWithout(snapshots, from, unwanted, justTaken);
  };
  const pass = async (from: string, again: boolean) => {
    const withoutStateFiles: GateSetup['withoutStateFiles'] = (use, signal) => inCopyOf(setup, from, signal, use);
    const results = await ledger
      .during(
        null,
        (readOnly) => run({ ...setup, readOnly, withoutStateFiles }, again),
        Snapshot.parse(latestSnapshot(runDir)),
      )
      .catch(async (error) => {
        await snapshot(from);
        throw error;
      });
    const { tree, changes } = await snapshot(from, latestSnapshot(runDir)?.tree);
    const written = changes.map(({ path }) => path);
    return { tree, results, written, unstable: written.filter((path) => !isOutput(path)) };
  };
  const first = await pass(start, false);
  if (first.unstable.length === 0) return first;
  const second = await pass(first.tree, true);
  return { ...second, written: [...new Set([...first.written, ...second.written])] };
}
