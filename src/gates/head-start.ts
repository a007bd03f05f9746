import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Check } from '../checks/check.ts';
import { allFinished } from '../collections.ts';
import { isSuite } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { contains } from '../workspace/files/projects.ts';
import { readBaseline } from './baseline.ts';
import { newlyFailing } from './comparison.ts';
import { type CheckResult, testsThat } from './evidence.ts';
import { runsApart } from './experiments.ts';
import { emptyRound } from './round.ts';
import type { GateSetup } from './run-check.ts';
import { failsWithout, testFilesFor } from './run-rules/fails-without.ts';
import { narrowed, runProbed, runTests } from './run-rules/suites.ts';
import { inLaboratory, type Laboratory } from './submission.ts';
import { openTrials } from './trials.ts';
import { filesChangedSince } from './unversioned.ts';

// A slow suite need not be waited for. The tests that are likeliest to fail run first, in a copy, and a wrong change is
// sent back on their word. If they pass, that run is the control for showing the change, and the experiments which
// follow from it are made while the whole suite runs. Nothing here decides that a change passes.

/** A quicker suite is done before there is anything to gain. */
const slowMs = 3000;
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
    const suites = before.filter(
      (then) => then.kind === 'test' && then.ms >= slowMs && due.some(({ name }) => name === then.name),
    );
    const failing = new Map<string, string>();
    if (suites.length === 0) return failing;
    const isApart = await runsApart(setup);
    const stop = AbortSignal.any([signal, done.signal]);
    await new Promise((goOn) => {
      const look = async (lab: Laboratory) => {
        const watched = isApart && (await guarded(lab));
        const controls = await tryLikeliest(lab, start.tree, suites, isApart, failing).finally(() => goOn(undefined));
        if (!watched || failing.size > 0 || !/fix|feature/.test(lab.kind)) return;
        const round = { ...emptyRound(start.tree), ...start };
        const reader = { ...watched, trials: trials.forAnotherReader(), round, before };
        for (const guess of controls) await failsWithout({ ...reader, after: [guess] }, guess);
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

/** Adds to `failing` each suite's command that shows a new failure. Returns what the suites seem likely to give. */
async function tryLikeliest(
  lab: Laboratory,
  tree: string,
  suites: CheckResult[],
  isApart: boolean,
  failing: Map<string, string>,
): Promise<CheckResult[]> {
  const guesses: CheckResult[] = [];
  for (const then of suites) {
    const written = testFilesFor(lab, then, then, []);
    const own = written.length > 0 ? written : testFilesFor(lab, then, then, testsThat('failed', then));
    const related = (await namesakes(lab, tree, then)).filter((path) => !own.includes(path));
    const [first, second] = [own, related].flatMap((paths) => narrowed(then, paths) ?? []);
    const attempt = async (command: string | undefined, isProbed: boolean) => {
      if (!command) return;
      const part = { ...then, command };
      const result = isProbed ? (await runProbed(lab, { tree }, [part])).result : await runTests(lab, { tree }, [part]);
      if (newlyFailing(result, then).length > 0) failing.set(then.name, command);
      else if (isProbed && result.passed) guesses.push({ ...result, command: then.command, ms: then.ms });
    };
    const isControl = narrowed(then, own) !== undefined && lab.analysis.probes.length > 0;
    await allFinished([attempt(first, isControl), attempt(isApart ? second : undefined, false)]);
    if (failing.size > 0) break;
  }
  return guesses;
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
