import { once } from 'node:events';
import type { Check } from '../checks/check.ts';
import { commandFor, type Part } from '../checks/part.ts';
import { allFinished } from '../collections.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { readBaseline } from './baseline.ts';
import { hasNewFailure, newlyFailing } from './comparison.ts';
import { type CheckResult, succeeded, testsThat } from './evidence.ts';
import { runsApart } from './experiments.ts';
import { findDoubts } from './review-hints.ts';
import { emptyRound } from './round.ts';
import type { GateSetup, Shortcut } from './run-check.ts';
import { failsWithout, oldCode, testFilesFor } from './run-rules/fails-without.ts';
import { nearbyPart, ownCommand, ownPart, slowMs, withOwnTests } from './run-rules/nearby.ts';
import { originalTests } from './run-rules/original-tests.ts';
import { narrowed, runProbed, runTests, type Steps, wholeSuite } from './run-rules/suites.ts';
import { inLaboratory, type Laboratory, type Submission } from './submission.ts';
import { openTrials } from './trials.ts';
import { filesChangedSince } from './unversioned.ts';

// A slow suite need not be waited for. The tests that are likeliest to fail run first, and a wrong change is sent back
// on their word. If they pass, the experiments that the rules will ask for are made while the whole suite runs.
// Nothing here decides that a change passes.

/** A suite that is quicker than this is done before a shortcut past it could pay. */
const shortcutMs = 3000;

/** Gives `use` a set-up whose round of checks gets this head start. `seeksDoubts` if the gate will. */
export async function withHeadStart<T>(
  setup: GateSetup,
  seeksDoubts: boolean,
  signal: AbortSignal,
  use: (setup: GateSetup) => Promise<T>,
): Promise<T> {
  const [trials, done] = [openTrials(), new AbortController()];
  const [stop, ended] = [AbortSignal.any([signal, done.signal]), once(done.signal, 'abort')];
  let ahead: Promise<unknown> | undefined;
  const headStart: GateSetup['headStart'] = (start, due, mayCutShort) => {
    const before = readBaseline(setup)?.results ?? [];
    const suites = before.filter(
      ({ name, kind, ms }) => kind === 'test' && ms >= slowMs && due.some((check) => check.name === name),
    );
    if (suites.length === 0) return undefined;
    const [opened, cleared] = [later<Laboratory | undefined>(), later<void>()];
    const look = async (lab: Laboratory) => {
      opened.resolve(lab);
      if (await runsApart(setup)) {
        const submission = { ...(await guarded(lab)), round: { ...emptyRound(start.tree), ...start }, before };
        const mayGoOn = Promise.race([cleared.promise, ended]).then(() => !stop.aborted);
        // Cargo's experiments share one target folder, so they must run in turn.
        for (const then of suites.filter(({ toolchain, runner }) => toolchain !== 'rust' && !runner?.includes('cargo')))
          await rehearse({ ...submission, after: [then] }, then, mayGoOn, seeksDoubts).catch(() => {});
      }
      await ended;
    };
    // Whatever goes wrong here, the gate itself will meet and report.
    ahead = inLaboratory({ ...setup, trials }, { ...start, uncounted: false }, stop, look).catch(() =>
      opened.resolve(undefined),
    );
    return async (run) => {
      for (const then of suites.filter(({ ms }) => mayCutShort && ms >= shortcutMs)) {
        const lab = await opened.promise;
        const failed = lab && (await likeliestFailure(lab, start.tree, then, run));
        if (failed) return failed;
      }
      return void cleared.resolve();
    };
  };
  try {
    return await use({ ...setup, trials, headStart });
  } finally {
    done.abort();
    await ahead;
  }
}

function later<T>() {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Whole files catch more, while they are a small share of the suite. */
async function likeliestPart(lab: Laboratory, tree: string, then: CheckResult): Promise<Part | undefined> {
  const own = ownPart(lab, then);
  const [byName, byFile] = [own, { paths: own.paths }].map((part) => commandFor(lab.place.root, then, part));
  return byName === byFile ? nearbyPart(lab, tree, then, 0.25) : ((await nearbyPart(lab, tree, then, 0.1)) ?? own);
}

/** What came of a suite's likeliest tests, if it shows that the suite has a new failure. */
async function likeliestFailure(lab: Laboratory, tree: string, then: CheckResult, run: Parameters<Shortcut>[0]) {
  const part = await likeliestPart(lab, tree, then);
  const checkOf = (paths: string[]): Check[] => {
    const command = commandFor(lab.place.root, then, { ...part, paths });
    return command ? [{ ...then, command }] : [];
  };
  const [check] = checkOf(part?.paths ?? []);
  if (!part || !check) return undefined;
  const result = await run(check);
  const failing = newlyFailing(result, then);
  // Mocha's files share globals and hooks, which one that was left out may have set up.
  if (failing.length === 0 || (then.runner?.includes('mocha') && !result.passed)) return undefined;

  const titles = withOwnTests(lab, then).flatMap(({ ownTests }) => ownTests.map(({ title }) => title));
  const others = failing.filter((name) => !titles.some((title) => name.includes(title)));
  if (others.length === 0) return result;
  // Those may fail whenever they run without the rest of the suite, or be no part of it.
  const added = lab.analysis.files.flatMap(({ path, kind }) => (kind === 'added' ? path : []));
  const [old] = checkOf(part.paths.filter((path) => !added.includes(path)));
  const control = old && (await runTests(lab, { tree: lab.base }, wholeSuite(lab, old)).catch(() => undefined));
  return control?.passed && newlyFailing(control, then).length === 0 ? result : undefined;
}

/** Makes the experiments that the rules will ask for, if the suite goes as its control does. */
async function rehearse(submission: Submission, then: CheckResult, mayGoOn: Promise<boolean>, seeksDoubts: boolean) {
  const { kind, analysis, round } = submission;
  const reader = () => ({ ...submission, trials: submission.trials.forAnotherReader() });
  const begun: Promise<unknown>[] = [];
  const tryOldCode = (steps: Steps) => {
    const tried = mayGoOn.then(async (goOn) => goOn && runTests(reader(), await oldCode(submission), steps));
    begun.push(tried.catch(() => {}));
  };
  const show = async () => {
    const hasOwn = testFilesFor(submission, then, then, []).length > 0;
    const failed = hasOwn ? [] : testsThat('failed', then);
    if (!/fix|feature/.test(kind) || analysis.probes.length === 0 || (!hasOwn && succeeded(then))) return;
    const command =
      ownCommand(submission, then, then, failed) ??
      narrowed(submission, then, testFilesFor(submission, then, then, failed));
    const steps: Steps = [{ ...then, command: command ?? then.command }];
    tryOldCode(steps);
    const { result, reached } = await runProbed(reader(), { tree: round.tree }, steps);
    if (hasNewFailure(result, then) || !(await mayGoOn)) return;
    const rest = command && {
      passed: (then.passed ?? 0) + (result.passed ?? 0),
      skipped: then.skipped,
      tests: [...(then.tests ?? []).filter(({ status }) => status === 'passed'), ...(result.tests ?? [])],
    };
    const guess = { ...result, ...rest, command: then.command, ms: then.ms };
    const { shown } = await failsWithout({ ...reader(), after: [guess] }, guess, tryOldCode);
    const missed = reached.length > 0 ? analysis.probes.filter((probe) => !reached.includes(probe)) : [];
    if (seeksDoubts && shown.length > 0) await findDoubts(reader(), missed);
  };
  // The old tests use what the project builds, which is there by then.
  const tryOldTests = async () => void ((await mayGoOn) && (await originalTests(reader())));
  await allFinished([show(), tryOldTests()]).finally(() => Promise.all(begun));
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
