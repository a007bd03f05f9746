import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Check } from '../checks/check.ts';
import { openDocument, readDocument } from '../store/document.ts';
import { isCache, isOutput } from '../workspace/files/generated.ts';
import { type Change, openSnapshots } from '../workspace/history/snapshots.ts';
import { failsAnew } from './ages.ts';
import { type Baseline, readBaseline } from './baseline.ts';
import { takeWithout } from './by-products.ts';
import { conditionsOf } from './conditions.ts';
import { afterFailure, isUnreliable, Result, resultFor } from './result.ts';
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
  /** Files that only checks have changed, and files that they change every time. */
  written: z.array(z.string()),
  restless: z.array(z.string()),
  /** Every file that checks rewrote on the way to this tree. */
  rewritten: z.array(z.string()),
});
type Latest = z.infer<typeof Latest>;

/** Some checks' results on the current tree, with what is needed to weigh them. */
export interface Round extends Omit<Latest, 'results' | 'judged'> {
  results: Result[];
  baseline: Baseline | undefined;

  /** Since the run began, without caches and the checks' build output. */
  changes: Change[];
}

interface Occasion {
  epoch: number;
  judging: boolean;
  /** Whether the change is to blame for a result. */
  anew(result: Result): boolean;
}

/** The baseline's results are never reused, but a check that contradicts them on the same files is flaky. */
function seeded(base: string, baseline: Baseline | undefined): Latest {
  const { tree = base, conditions = '', results = [], written = [] } = baseline ?? {};
  const past = results.map((result) => ({ ...result, epoch: -1 }));
  return {
    tree,
    conditions,
    results: past,
    judged: false,
    written: tree === base ? [] : written,
    restless: [],
    rewritten: [],
  };
}

/** What still holds of the latest results, now that the files or the conditions may have moved on. */
async function carriedOver(setup: GateSetup, latest: Latest, tree: string): Promise<Latest> {
  const conditions = await conditionsOf(setup);
  if (latest.tree === tree) return latest.conditions === conditions ? latest : { ...latest, conditions, results: [] };
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const edited = new Set(latest.written.length > 0 ? pathsOf(await snapshots.changes(latest.tree, tree)) : []);
  const written = latest.written.filter((path) => !edited.has(path));
  return { tree, conditions, results: [], judged: false, written, restless: [], rewritten: [] };
}

const pathsOf = (changes: Change[]) => changes.map(({ path }) => path);
const isBuild = ({ kind }: Check) => kind === 'build';

function dueChecks(checks: Check[], known: Latest, { epoch, judging, anew }: Occasion): Check[] {
  // Handing in the same files again disputes a failure. One more try tells whether it is flaky.
  const disputed = (result: Result) =>
    judging && known.judged && result.outcome === 'failed' && !result.confirmed && anew(result);
  const current = known.results.filter((result) => result.epoch === epoch && !disputed(result));
  const builds = checks.filter(isBuild).map(({ name }) => resultFor(current, name));
  if (builds.some((build) => build && anew(build))) return [];
  // A failure seen before the build ran may have been for want of it.
  const reusable = builds.includes(undefined) ? current.filter(({ outcome }) => outcome === 'passed') : current;
  return checks.filter(({ name }) => !resultFor(reusable, name));
}

/** Fresh results in place of those from before on the same files, marked as flaky where the two disagree. */
function merged(known: Result[], fresh: Result[]): Result[] {
  const compared = fresh.map((result) => {
    const earlier = resultFor(known, result.name);
    if (!earlier || (result.kind === 'lint' && fresh.some(isBuild))) return result;
    return earlier.outcome === 'failed' || isUnreliable(earlier) ? afterFailure(earlier, result, false) : result;
  });
  return [...compared, ...known.filter(({ name }) => !resultFor(fresh, name))];
}

/** Runs those of the checks that have no result yet for this tree and epoch. */
export async function runRound(
  setup: GateSetup,
  checks: Check[],
  { epoch, judging }: Omit<Occasion, 'anew'>,
  signal: AbortSignal,
): Promise<Round> {
  mkdirSync(setup.runDir, { recursive: true, mode: 0o700 });
  const file = join(setup.runDir, 'checks.json');
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const baseline = readBaseline(setup);
  const start = await takeWithout(snapshots, setup.base, isCache);
  const known = await carriedOver(setup, readDocument(file, Latest) ?? seeded(setup.base, baseline), start.tree);

  const anew = (result: Result) => failsAnew(result, resultFor(baseline?.results, result.name));
  const due = dueChecks(checks, known, { epoch, judging, anew });
  const plan = { run: (check: Check) => runCheck(setup, check, signal), halts: anew, doubts: anew };
  const run = async (again: boolean) =>
    again ? runInOrder(checks, plan) : merged(known.results, await runInOrder(due, plan));
  const settled = due.length > 0 ? await settle(setup, start.tree, run) : known;

  const own = new Set(pathsOf(start.changes));
  const written = new Set([...known.written, ...settled.written.filter((path) => !own.has(path))]);
  const latest: Latest = {
    ...settled,
    conditions: known.conditions,
    results: settled.results.map((result) => ({ epoch, ...result })),
    judged: known.judged || judging,
    written: [...written],
    rewritten: [...new Set([...known.rewritten, ...settled.written])],
  };
  openDocument(file, Latest, latest).write();

  const changes = latest.tree === start.tree ? start.changes : await snapshots.changes(setup.base, latest.tree);
  const current = latest.results.filter((result) => result.epoch === epoch);
  return {
    ...latest,
    baseline,
    results: checks.flatMap(({ name }) => resultFor(current, name) ?? []),
    changes: changes.filter(({ path }) => !isCache(path) && !(written.has(path) && isOutput(path))),
  };
}
