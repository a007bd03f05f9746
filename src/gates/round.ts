import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { canAffect } from '../checks/affected.ts';
import type { Check } from '../checks/check.ts';
import { openDocument, readDocument } from '../store/document.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { isCache, isOutput } from '../workspace/files/generated.ts';
import { contains } from '../workspace/files/projects.ts';
import { type Change, openSnapshots } from '../workspace/history/snapshots.ts';
import { type Baseline, readBaseline } from './baseline.ts';
import { fixedTests, hasNewFailure } from './comparison.ts';
import {
  type CheckResult,
  isBuild,
  isUnreliable,
  resultFor,
  StoredResult,
  succeeded,
  withOldKeys,
} from './evidence.ts';
import { inCopyOf } from './in-copy.ts';
import { outsideChanged } from './outside-inputs.ts';
import { conditionsOf } from './result-cache.ts';
import { type Copy, type GateSetup, runCheck } from './run-check.ts';
import { afterRetry, runInOrder, runOnProject, snapshotWithout } from './schedule.ts';

/** The run's latest results, all for one tree. */
const Latest = withOldKeys(
  z.object({
    tree: z.string(),
    conditions: z.string(),
    results: z.array(StoredResult.and(z.object({ epoch: z.number() }))),
    /** The full gate has already judged this tree. */
    judged: z.boolean(),
    /** Files that only checks have changed, and files that they change every time. */
    written: z.array(z.string()),
    unstable: z.array(z.string()),
    /** Every file that checks rewrote on the way to this tree. */
    rewritten: z.array(z.string()),
  }),
  { restless: 'unstable' },
);
type Latest = z.infer<typeof Latest>;

const fileOf = ({ runDir }: Pick<GateSetup, 'runDir'>) => join(runDir, 'checks.json');

/** With every failure and test, of which evidence keeps only a few. */
export const latestResults = (runDir: string): CheckResult[] => readDocument(fileOf({ runDir }), Latest)?.results ?? [];

/** Some checks' results on the current tree, with what is needed to weigh them. */
export interface Round extends Omit<Latest, 'results' | 'judged'> {
  results: CheckResult[];
  baseline: Baseline | undefined;
  /** Since the run began, without caches and the checks' build output. */
  changes: Change[];
  /** The checks left out of `results`: they fail as they did before, and the change cannot affect them or they are guesses. */
  apart: string[];
}

export function emptyRound(tree: string): Round {
  const files = { changes: [], written: [], unstable: [], rewritten: [] };
  return { tree, conditions: '', results: [], apart: [], baseline: undefined, ...files };
}

/** The files that the run itself changed, documentation aside. */
export function changedCode({ config }: GateSetup, { changes, written }: Round): string[] {
  const byChecks = new Set(written);
  return pathsOf(changes).filter((path) => roleOf(path, config.roles) !== 'doc' && !byChecks.has(path));
}

interface Request {
  epoch: number;
  isFull: boolean;
  isLast?: boolean;
  /** Whether the change is to blame for a result. */
  isBlamed(result: CheckResult): boolean;
}

/** The baseline's results are never reused, but a check that contradicts them on the same files is flaky. */
function fromBaseline(base: string, baseline: Baseline | undefined): Latest {
  const { tree = base, conditions = '', results = [], written = [] } = baseline ?? {};
  const past = results.filter(({ in_copy }) => !in_copy).map((result) => ({ ...result, epoch: -1 }));
  return {
    tree,
    conditions,
    results: past,
    judged: false,
    written: tree === base ? [] : written,
    unstable: [],
    rewritten: [],
  };
}

/** What still holds of the latest results, now that the files or the conditions may have moved on. */
async function carriedOver(setup: GateSetup, latest: Latest, tree: string): Promise<Latest> {
  const conditions = await conditionsOf(setup);
  if (latest.tree === tree) {
    const savedAt = statSync(fileOf(setup), { throwIfNoEntry: false })?.mtimeMs;
    const isStale = latest.conditions !== conditions || (savedAt && (await outsideChanged(setup, tree, savedAt)));
    return isStale ? { ...latest, conditions, results: [] } : latest;
  }
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const edited = new Set(latest.written.length > 0 ? pathsOf(await snapshots.changes(latest.tree, tree)) : []);
  const written = latest.written.filter((path) => !edited.has(path));
  return { tree, conditions, results: [], judged: false, written, unstable: [], rewritten: [] };
}

const pathsOf = (changes: Change[]) => changes.map(({ path }) => path);

function dueChecks(checks: Check[], known: Latest, { epoch, isFull, isBlamed }: Request): Check[] {
  // Asking for the checks again disputes a failure, and so, once, does handing in the same files. It may be flaky.
  const disputed = (result: CheckResult) =>
    result.outcome === 'failed' && isBlamed(result) && (!isFull || (known.judged && !result.confirmed));
  const current = known.results.filter((result) => result.epoch === epoch && !disputed(result));
  const builds = checks.filter(isBuild).map((check) => resultFor(current, check));
  if (builds.some((build) => build && isBlamed(build))) return [];
  // A failure seen before the build ran may have been for want of it.
  const reusable = builds.includes(undefined) ? current.filter(({ outcome }) => outcome === 'passed') : current;
  return checks.filter((check) => !resultFor(reusable, check));
}

/** Fresh results in place of those from before on the same files, marked as flaky where the two disagree. */
function merged(known: CheckResult[], fresh: CheckResult[], baseline?: CheckResult[]): CheckResult[] {
  const compared = fresh.map((result) => {
    const earlier = resultFor(known, result);
    if (!earlier || earlier.partial || (result.kind === 'lint' && fresh.some(isBuild))) return result;
    const isRetry = earlier.outcome === 'failed' || isUnreliable(earlier);
    return isRetry ? afterRetry(earlier, result, false, resultFor(baseline, result)) : result;
  });
  return [...compared, ...known.filter((result) => !resultFor(fresh, result))];
}

/** Runs those of the checks that have no result yet for this tree and epoch. */
export async function runRound(
  setup: GateSetup,
  checks: Check[],
  { epoch, isFull, isLast }: Omit<Request, 'isBlamed'>,
  signal: AbortSignal,
): Promise<Round> {
  mkdirSync(setup.runDir, { recursive: true, mode: 0o700 });
  const file = fileOf(setup);
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const baseline = readBaseline(setup);
  const start = await snapshotWithout(snapshots, setup.base, isCache);
  const known = await carriedOver(setup, readDocument(file, Latest) ?? fromBaseline(setup.base, baseline), start.tree);

  const isBlamed = (result: CheckResult) => hasNewFailure(result, resultFor(baseline?.results, result));
  const due = dueChecks(checks, known, { epoch, isFull, isBlamed });
  // Some tests pass only after others have run, so files that are handed in again get the whole suite.
  const shortcut = setup.headStart?.(start, due, !isLast && !known.judged && !setup.judging);
  async function run(guarded: GateSetup, again: boolean, copy?: Copy) {
    const plan = {
      run: (check: Check) => runCheck(guarded, check, signal, copy),
      stopsAfter: isBlamed,
      retries: isBlamed,
      baseline: baseline?.results,
    };
    if (again) return runInOrder(checks, plan);
    return merged(known.results, await runInOrder(due, { ...plan, shortcut }), plan.baseline);
  }
  const inCopy = async () => ({
    ...known,
    results: await inCopyOf(setup, start.tree, signal, (copy) => run(setup, false, copy)),
  });
  const ran = due.length === 0 ? known : await (setup.judging ? inCopy() : runOnProject(setup, start.tree, run));

  const own = new Set(pathsOf(start.changes));
  const written = new Set([...known.written, ...ran.written.filter((path) => !own.has(path))]);
  const latest: Latest = {
    ...ran,
    conditions: known.conditions,
    results: ran.results.map((result) => ({ epoch, ...result })),
    judged: known.judged || isFull,
    written: [...written],
    rewritten: [...new Set([...known.rewritten, ...ran.written])],
  };
  openDocument(file, Latest, latest).write();

  const changes = latest.tree === start.tree ? start.changes : await snapshots.changes(setup.base, latest.tree);
  const current = latest.results.filter((result) => result.epoch === epoch);
  return withinReach(setup, {
    ...latest,
    baseline,
    results: checks.flatMap((check) => resultFor(current, check) ?? []),
    changes: changes.filter(({ path }) => !isCache(path) && !(written.has(path) && isOutput(path))),
  });
}

/** Whatever the change broke or fixed counts, wherever it is. Trouble from before counts only where the change reaches. */
function withinReach({ place, checks }: GateSetup, round: Omit<Round, 'apart'>): Round {
  const isAffected = (check: Check) => canAffect(place.root, pathsOf(round.changes), check);
  // CI leaves out a package that merely uses the change, and here it was never installed.
  const isIdleGuess = ({ name, cwd, outcome }: CheckResult) =>
    outcome === 'could_not_run' &&
    checks.some((check) => check.name === name && check.source === 'guess') &&
    !round.changes.some(({ path }) => contains(cwd, path));
  const apart = round.results.filter((result) => {
    const before = resultFor(round.baseline?.results, result);
    const isUnmoved = !succeeded(result) && !hasNewFailure(result, before) && fixedTests(result, before).length === 0;
    return isUnmoved && (!isAffected(result) || isIdleGuess(result)) && checks.some(isAffected);
  });
  return {
    ...round,
    results: round.results.filter((result) => !apart.includes(result)),
    apart: apart.map(({ name }) => name),
  };
}
