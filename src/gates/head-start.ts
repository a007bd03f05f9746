import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Check } from '../checks/check.ts';
import { allFinished } from '../collections.ts';
import { isSuite } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { contains } from '../workspace/files/projects.ts';
import { readBaseline } from './baseline.ts';
import { hasNewFailure, newlyFailing } from './comparison.ts';
import { type CheckResult, isBuild, succeeded, testsThat } from './evidence.ts';
import { runsApart } from './experiments.ts';
import { emptyRound } from './round.ts';
import type { GateSetup } from './run-check.ts';
import { failsWithout, testFilesFor } from './run-rules/fails-without.ts';
import { originalTests } from './run-rules/original-tests.ts';
import { narrowed, runProbed, runTests, type Steps } from './run-rules/suites.ts';
import { inLaboratory, type Laboratory, type Submission } from './submission.ts';
import { openTrials } from './trials.ts';
import { filesChangedSince } from './unversioned.ts';

// A slow suite need not be waited for. The tests that are likeliest to fail run first, in a copy, and a wrong change is
// sent back on their word. If they pass, that run is the control for showing the change, and the experiments which
// follow from it are made while the whole suite runs. Nothing here decides that a change passes.

/** A suite that is quicker than these is done before experiments beside it, or a shortcut past it, could pay. */
const worthMs = { beside: 1500, shortcut: 3000 };
/** Of a suite's time. Tests that take longer are no shortcut. */
const mostWaited = 0.4;

/** Gives `use` a set-up whose round of checks gets this head start. */
export async function withHeadStart<T>(
  setup: GateSetup,
  signal: AbortSignal,
  use: (setup: GateSetup) => Promise<T>,
): Promise<T> {
  const [trials, done] = [openTrials(), new AbortController()];
  let ahead: Promise<unknown> | undefined;
  const likelyFailures: GateSetup['likelyFailures'] = async (start, due) => {
    const before = readBaseline(setup)?.results ?? [];
    const isApart = await runsApart(setup);
    const suites = before
      .filter(({ name, kind }) => kind === 'test' && due.some((check) => check.name === name))
      .filter(({ ms }) => ms >= (isApart ? worthMs.beside : worthMs.shortcut));
    const failing = new Map<string, string>();
    if (suites.length === 0) return failing;
    const stop = AbortSignal.any([signal, done.signal]);
    await new Promise((goOn) => {
      const look = async (lab: Laboratory) => {
        const watched = isApart && (await guarded(lab));
        const slow = suites.filter(({ ms }) => ms >= worthMs.shortcut);
        for (const then of slow) if (failing.size === 0) await tryLikeliest(lab, start.tree, then, isApart, failing);
        goOn(undefined);
        if (!watched || failing.size > 0) return;
        const round = { ...emptyRound(start.tree), ...start };
        // Cargo would compile everything once more for these.
        for (const then of suites.filter(({ toolchain }) => toolchain !== 'rust'))
          await rehearse({ ...watched, round, before, after: [then] }, then);
      };
      // Whatever goes wrong here, the gate itself will meet and report.
      ahead = inLaboratory({ ...setup, trials }, { ...start, uncounted: false }, stop, look).then(goOn, goOn);
      const ms = mostWaited * Math.max(...suites.map((then) => then.ms));
      if (isApart) sleep(ms, undefined, { signal: stop }).then(goOn, goOn);
    });
    return new Map(failing);
  };
  try {
    return await use({ ...setup, trials, likelyFailures });
  } finally {
    done.abort();
    await ahead;
  }
}

/** The run's own tests in a suite, or else those that failed before it. */
function ownTests(lab: Laboratory, then: CheckResult): string[] {
  const written = testFilesFor(lab, then, then, []);
  return written.length > 0 ? written : testFilesFor(lab, then, then, testsThat('failed', then));
}

/** Adds a command to `failing` if it shows that the suite has a new failure. */
async function tryLikeliest(
  lab: Laboratory,
  tree: string,
  then: CheckResult,
  isApart: boolean,
  failing: Map<string, string>,
) {
  const own = ownTests(lab, then);
  const related = (await namesakes(lab, tree, then)).filter((path) => !own.includes(path));
  const attempt = async (paths: string[]) => {
    const command = narrowed(then, paths);
    if (!command) return;
    const steps: Steps = [{ ...then, command }];
    const isControl = paths === own && lab.analysis.probes.length > 0;
    const result = isControl ? (await runProbed(lab, { tree }, steps)).result : await runTests(lab, { tree }, steps);
    if (newlyFailing(result, then).length > 0) failing.set(then.name, command);
  };
  await allFinished((isApart ? [own, related] : [own.length > 0 ? own : related]).map(attempt));
}

/** Makes the experiments that the rules will ask for, if the suite goes as its control does. */
async function rehearse(submission: Submission, then: CheckResult): Promise<void> {
  const { kind, checks, analysis, round } = submission;
  const reader = () => ({ ...submission, trials: submission.trials.forAnotherReader() });
  const own = ownTests(submission, then);
  const show = async () => {
    if (!/fix|feature/.test(kind) || analysis.probes.length === 0 || (own.length === 0 && succeeded(then))) return;
    const part = { ...then, command: narrowed(then, own) ?? then.command };
    const { result } = await runProbed(reader(), { tree: round.tree }, [part]);
    const guess = { ...result, command: then.command, ms: then.ms };
    if (!hasNewFailure(result, then)) await failsWithout({ ...reader(), after: [guess] }, guess);
  };
  // The old tests use what the project builds, which is not there yet.
  const tryOldTests = async () => void (checks.some(isBuild) || (await originalTests(reader())));
  await allFinished([show(), tryOldTests()]);
}

const stemOf = (path: string) => posix.basename(path).replace(/^test_|([._-](test|spec)|Tests?)?\.\w+$/g, '');

/** A check's test files that are named after a changed source file. */
async function namesakes({ analysis, snapshots }: Laboratory, tree: string, { cwd }: Check): Promise<string[]> {
  const stems = new Set(analysis.files.flatMap(({ path, role }) => (role === 'source' ? stemOf(path) : [])));
  return (await snapshots.list(tree)).filter((path) => stems.has(stemOf(path)) && isSuite(path) && contains(cwd, path));
}

/** The checks may be writing to ignored files, such as a database, while those are copied. Such an experiment is void. */
async function guarded(lab: Laboratory): Promise<Laboratory> {
  const stamp = async () => {
    const files = await filesChangedSince(0, lab.place.root, lab.unversioned.others);
    return files.flatMap(({ path, stats }) => (isOutput(path) ? [] : `${path} ${stats.ctimeMs}`)).join();
  };
  const first = await stamp();
  return {
    ...lab,
    async experiment(variant, checks) {
      const results = await lab.experiment(variant, checks);
      if ((await stamp()) !== first) throw new Error('Ignored files changed during an experiment.');
      return results;
    },
  };
}
