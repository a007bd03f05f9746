import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { openDocument, readDocument } from '../store/document.ts';
import { languageOf } from '../workspace/files/classify.ts';
import { isCache, isOutput } from '../workspace/files/generated.ts';
import { pruneCopies } from '../workspace/history/copies.ts';
import { openLedger } from '../workspace/history/ledger.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { StoredResult, succeeded } from './evidence.ts';
import { prepareCopy } from './experiments.ts';
import { inCopyOf } from './in-copy.ts';
import { cachedResults, cacheResults, conditionsOf } from './result-cache.ts';
import { type Copy, type GateSetup, runCheck } from './run-check.ts';
import { runInOrder, runOnProject, snapshotWithout } from './schedule.ts';
import { markStart } from './unversioned.ts';

/** What the checks said before the run changed anything. */
const Baseline = z.object({
  /** The tree they started on, and the one they left; the same unless they wrote to it. */
  from: z.string(),
  tree: z.string(),
  written: z.array(z.string()),
  conditions: z.string(),
  at: z.string(),
  results: z.array(StoredResult),
});
export type Baseline = z.infer<typeof Baseline>;

const fileOf = (runDir: string) => join(runDir, 'baseline.json');

export function readBaseline({ runDir, base }: GateSetup): Baseline | undefined {
  const baseline = readDocument(fileOf(runDir), Baseline);
  return baseline && [baseline.from, baseline.tree].includes(base) ? baseline : undefined;
}

function runAll(setup: GateSetup, signal: AbortSignal, copy?: Copy) {
  return runInOrder(setup.checks, {
    run: (check) => runCheck(setup, check, signal, copy),
    stopsAfter: () => false,
    // A chance failure here would later look like a fix, and two suites that run together may want the same port.
    retries: (result) => !result.understood || setup.checks.filter(({ kind }) => kind === 'test').length > 1,
  });
}

const namesPackages =
  /(^|\/)(package(-lock)?\.json|(yarn|bun|uv|poetry|pdm|Pipfile|Gemfile|composer)\.lockb?|pnpm-lock\.yaml|pyproject\.toml|requirements[^/]*\.txt)$/;

async function measure(setup: GateSetup, inCopy: boolean, signal: AbortSignal): Promise<Baseline | undefined> {
  const { place, runDir, base } = setup;
  const conditions = await conditionsOf(setup);
  const cached = await cachedResults(setup, base, conditions);
  const untouched = { from: base, tree: base, written: [], conditions };
  if (cached && !setup.judging) return { ...cached, ...untouched };

  const { tree, changes } = await snapshotWithout(openSnapshots(place, runDir), base, isCache);
  if (tree === base && !inCopy && !setup.judging)
    return (await measureOnProject(setup, conditions, signal)) ?? measure(setup, true, signal);
  const results = cached?.results ?? (await inCopyOf(setup, base, signal, (copy) => runAll(setup, signal, copy), tree));
  // An agent may have been changing what they depend on meanwhile.
  if (setup.judging && !cached) await cacheResults(setup, base, conditions, results);
  // The old code ran with the packages that are installed now. If the change replaced some, they may be why it failed.
  // A line that only adds can do that too, which matters where an old failure would let a pull request in.
  const hasOtherPackages =
    changes.some(({ path, removed }) => namesPackages.test(path) && (removed > 0 || setup.judging)) ||
    conditions !== (await conditionsOf(setup));
  if (hasOtherPackages && !results.every(succeeded)) return undefined;
  return { ...untouched, at: cached?.at ?? new Date().toISOString(), results };
}

/** Undefined if files were edited meanwhile. */
async function measureOnProject(setup: GateSetup, conditions: string, signal: AbortSignal) {
  const { place, runDir, base } = setup;
  prepareCopy(setup);
  const { tree, results, written, unstable } = await runOnProject(setup, base, (guarded) => runAll(guarded, signal));
  if (openLedger(place, runDir).touched().length > 0) return undefined;
  await cacheResults(setup, tree, conditions, results);
  // A formatter's rewrite looks just like a person's edit, and an edit must not become part of the starting point.
  const mayBeEdit = (path: string) => !isOutput(path) && (!unstable.includes(path) || languageOf(path));
  if (written.some(mayBeEdit)) return undefined;
  return { from: base, tree, written, conditions, at: new Date().toISOString(), results };
}

/**
 * Runs the checks on the project, or in a copy if it changes or is about to. Undefined if they cannot be trusted.
 * Once taken, a run's baseline stands, unless the network that it lacked is granted.
 */
export async function takeBaseline(
  setup: GateSetup,
  inCopy: boolean,
  signal: AbortSignal,
): Promise<Baseline | undefined> {
  const taken = readBaseline(setup);
  const wasCutOff = taken?.results.some(({ needs }) => needs) && taken.conditions !== (await conditionsOf(setup));
  if (taken && !wasCutOff) return taken;
  mkdirSync(setup.runDir, { recursive: true, mode: 0o700 });
  await markStart(setup.runDir);
  pruneCopies(setup.place.home, 'stale').catch(() => {});
  const baseline = await measure(setup, inCopy, signal);
  signal.throwIfAborted();
  if (baseline) openDocument(fileOf(setup.runDir), Baseline, baseline).write();
  return baseline;
}
