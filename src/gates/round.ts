import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { openDocument, readDocument } from '../store/document.ts';
import { type Change, openSnapshots } from '../workspace/snapshots.ts';
import { failsAnew } from './ages.ts';
import { type Baseline, readBaseline } from './baseline.ts';
import { isCache, isOutput, takeWithout } from './by-products.ts';
import { conditionsOf } from './conditions.ts';
import type { Check } from './evidence.ts';
import { afterFailure, Result, resultFor } from './result.ts';
import { type GateSetup, runCheck } from './run-check.ts';
import { runInOrder } from './schedule.ts';
import { settle } from './settle.ts';

/** The run's latest results, all for one tree. */
const Latest = z.object({
  tree: z.string(),
  conditions: z.string(),
  results: z.array(Result.extend({ epoch: z.number() })),
  /** The full gate has already spoken on this tree. */
  judged: z.boolean(),
  /** Files that only checks have changed, and those of them that change every time. */
  written: z.array(z.string()),
  restless: z.array(z.string()),
});
type Latest = z.infer<typeof Latest>;

/** Some checks' results on the current tree, with what is needed to weigh them. */
export interface Round extends Pick<Latest, 'tree' | 'conditions' | 'written' | 'restless'> {
  results: Result[];
  baseline: Baseline | undefined;
  /** Since the run began, without caches and the checks' build output. */
  changes: Change[];
}

function seeded(base: string, baseline: Baseline | undefined): Latest {
  const results = baseline?.results.map((result) => ({ ...result, epoch: -1 })) ?? [];
  const written = baseline?.tree === base ? [] : (baseline?.written ?? []);
  return {
    tree: baseline?.tree ?? base,
    conditions: baseline?.conditions ?? '',
    results,
    judged: false,
    written,
    restless: [],
  };
}

/** What still holds of the latest results, now that the files or the conditions may have moved on. */
async function carriedOver(setup: GateSetup, latest: Latest, tree: string, changes: Change[]): Promise<Latest> {
  const conditions = await conditionsOf(setup);
  if (latest.tree === tree) return latest.conditions === conditions ? latest : { ...latest, conditions, results: [] };
  const since =
    latest.written.length > 0 ? await openSnapshots(setup.place, setup.runDir).changes(latest.tree, tree) : changes;
  const edited = new Set(since.map(({ path }) => path));
  const written = latest.written.filter((path) => !edited.has(path));
  return { tree, conditions, results: [], judged: false, written, restless: [] };
}

/** Runs those of the checks that have no result yet for this tree and epoch. */
export async function runRound(
  setup: GateSetup,
  checks: Check[],
  { epoch, judging }: { epoch: number; judging: boolean },
  signal: AbortSignal,
): Promise<Round> {
  mkdirSync(setup.runDir, { recursive: true });
  const file = join(setup.runDir, 'checks.json');
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const baseline = readBaseline(setup);
  const start = await takeWithout(snapshots, setup.base, isCache);
  const known = await carriedOver(
    setup,
    readDocument(file, Latest) ?? seeded(setup.base, baseline),
    start.tree,
    start.changes,
  );
  const anew = (result: Result) => failsAnew(result, resultFor(baseline?.results, result.name));

  // Handing in the same files again disputes a failure. One more try tells whether it is flaky.
  const disputed = (result: Result) =>
    judging && known.judged && result.outcome === 'failed' && !result.confirmed && anew(result);
  const reusable = known.results.filter((result) => result.epoch === epoch && !disputed(result));
  const due = checks.filter(({ name }) => !resultFor(reusable, name));
  const halted = reusable.some((result) => result.kind === 'build' && anew(result));

  const run = async (again: boolean) => {
    const plan = { run: (check: Check) => runCheck(setup, check, signal), halts: anew, doubts: anew };
    const fresh = await runInOrder(again ? checks : due, plan);
    if (again) return fresh;
    const compared = fresh.map((result) => {
      const earlier = resultFor(known.results, result.name);
      const failedBefore = earlier?.outcome === 'failed' || (earlier?.outcome === 'flaky' && !earlier.crowded);
      return failedBefore && result.kind !== 'lint' ? afterFailure(earlier, result, false) : result;
    });
    return [...compared, ...known.results.filter(({ name }) => !resultFor(fresh, name))];
  };
  const settled = due.length > 0 && !halted ? await settle(setup, start.tree, run) : { ...known, written: [] };

  const own = new Set(start.changes.map(({ path }) => path));
  const latest: Latest = {
    tree: settled.tree,
    conditions: known.conditions,
    results: settled.results.map((result) => ({ epoch, ...result })),
    judged: known.judged || judging,
    written: [...new Set([...known.written, ...settled.written.filter((path) => !own.has(path))])],
    restless: settled.restless,
  };
  openDocument(file, Latest, latest).write();

  const changes = latest.tree === start.tree ? start.changes : await snapshots.changes(setup.base, latest.tree);
  const current = latest.results.filter((result) => result.epoch === epoch);
  const written = new Set(latest.written);
  return {
    ...latest,
    baseline,
    results: checks.flatMap(({ name }) => resultFor(current, name) ?? []),
    changes: changes.filter(({ path }) => !isCache(path) && !(written.has(path) && isOutput(path))),
  };
}
