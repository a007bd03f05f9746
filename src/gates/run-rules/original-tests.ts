import { listed } from '../../wording.ts';
import { isSuite } from '../../workspace/files/classify.ts';
import { contains } from '../../workspace/files/projects.ts';
import { type CheckResult, type Remark, resultFor, succeeded, testsThat } from '../evidence.ts';
import { furtherFailure, type Variant } from '../experiments.ts';
import type { FileFacts } from '../rules/analysis.ts';
import { isTestMaterial, type Submission } from '../submission.ts';
import { oldCode } from './fails-without.ts';
import { narrowed, ranPart, runAsBuilt, runTests, wholeSuite } from './suites.ts';

/** These give each test file a process or a module registry of its own. */
const isolating = /^(node:test|jest|vitest|ava|cargo)$/;

/** The files whose tests can be put back. One that changed only as the source's names did is as it was. */
const revertible = ({ analysis }: Submission) =>
  analysis.files.filter((file) => {
    if (file.oldTests?.onlyRenamed || analysis.movedFiles.some(([, to]) => to === file.path)) return false;
    return isTestMaterial(file) ? file.changesMeaning && !file.isNamed : file.withOriginalTests !== undefined;
  });

/** The new code, with the tests as they were but for the source's renames. */
export function testsAsTheyWere(submission: Submission): Variant {
  const { analysis, base, round } = submission;
  const files = revertible(submission);
  const movedTo = new Map(analysis.movedFiles);
  const rewritten = new Map(
    files.flatMap(({ path, withOriginalTests, withRenames }) => {
      const text = withOriginalTests ?? withRenames;
      return text === undefined ? [] : [[path, text]];
    }),
  );
  const paths = files.filter(isTestMaterial).map(({ path }) => path);
  const omitted = paths.flatMap((path) => movedTo.get(path) ?? []);
  return { tree: round.tree, swapped: { paths, from: base }, rewritten, omitted };
}

function canReachOldTests({ path, kind, reachesOldTests, oldTests }: FileFacts, { runner = '' }: CheckResult): boolean {
  if (oldTests) return true;
  return reachesOldTests && !(kind === 'added' && isSuite(path) && isolating.test(runner));
}

/** Whether these files pass as they were, where no other test can have been affected by them. */
async function passAlone(submission: Submission, files: FileFacts[], now: CheckResult): Promise<boolean> {
  const paths = files.map(({ path }) => path);
  const command =
    isolating.test(now.runner ?? '') || now.runner === 'go' ? narrowed(submission, now, paths) : undefined;
  if (!command) return false;
  const texts = await submission.snapshots.readAll(submission.round.tree, paths, { each: Infinity, total: Infinity });
  if ([...texts.values()].some((text) => /\bexports?\b/.test(text.toString()))) return false;
  const result = await runAsBuilt(submission, testsAsTheyWere(submission), { ...now, command });
  // A failure in Go may have ended the package's other tests.
  const failsAsNow = result.understood && now.runner !== 'go' && ranPart(result, now);
  return (result.outcome === 'passed' && Boolean(result.passed)) || failsAsNow;
}

/** Whatever was done to the tests, the tests as they were pass on the new code. */
export async function originalTests(submission: Submission): Promise<Remark[]> {
  const { analysis, round, before, after, experiment } = submission;
  const onlyTests = analysis.files.every((file) => isTestMaterial(file) || /comments|tests/.test(file.nature));
  const found: Remark[] = [];
  // A check that cannot run is a finding already.
  for (const now of after.filter(({ outcome }) => outcome !== 'could_not_run')) {
    const then = resultFor(before, now);
    const suspects = revertible(submission)
      .filter((file) => contains(now.cwd, file.path) && canReachOldTests(file, now))
      .sort((a, b) => Number(isSuite(a.path)) - Number(isSuite(b.path)));
    const hadTests = then && (then.passed !== 0 || then.failed);
    if (suspects.length === 0 || !hadTests || (onlyTests && then.exit_code === 0)) continue;
    if (await passAlone(submission, suspects, now)) continue;

    const original = await runAsBuilt(submission, testsAsTheyWere(submission), now);
    // A package that no longer compiles fails no test, but runs fewer.
    const ranAll = (result: CheckResult) =>
      result.outcome === 'passed' || (result.outcome === 'failed' && (result.passed ?? 0) >= (then.passed ?? 1));
    if (ranAll(original) && furtherFailure(original, now) === undefined) continue;
    const [control = now] = await experiment({ tree: round.tree }, [now]);
    const failure = furtherFailure(original, control) ?? (ranAll(control) && !ranAll(original) ? '' : undefined);
    const home = original.failures.find(({ name }) => name === failure);
    const edited = suspects.find(({ path, oldTests }) => oldTests && (home?.file === path || failure?.includes(path)));
    const paths = (edited ? [edited] : suspects).map(({ path }) => path);
    const files = `if you undo the ${suspects.some(({ oldTests, role }) => oldTests || role === 'fixture') ? 'edits' : 'additions'} to ${listed(paths, 1)}`;
    const report = (what: string) =>
      found.push({ rule: 'original-tests', file: paths[0], message: `${what} ${files}.` });
    const isHarmless = then.exit_code === 0 && suspects.every((file) => file.onlyGainsTests && !file.oldTests);
    if (failure !== undefined && original.outcome === 'failed')
      report(`${failure ? `The test "${failure}"` : `The check ${now.name}`} fails on the new code`);
    else if (!ranAll(original) && !isHarmless) {
      const what = original.outcome === 'timed_out' ? 'timed out' : 'cannot run';
      report(`The check ${now.name} ${what} in a copy, so nothing shows that it passes`);
    }
  }
  return found;
}

/** An edit to an old test is only a note if it took no test or assertion away, and `originalTests` found nothing. */
export function weighTestEdits({ analysis, after }: Submission, remarks: Remark[]): Remark[] {
  const originalsPass = !remarks.some(({ rule }) => /^(original|toothless|fewer)-tests$/.test(rule));
  const files = new Map(analysis.files.map((file) => [file.path, file]));
  const isCodeAsItWas = analysis.files.every(({ nature }) => nature === 'comments');
  return remarks.map((remark) => {
    const { path = '', oldTests, losesExamples } = files.get(remark.file ?? '') ?? {};
    if (remark.rule === 'changed-examples' && isCodeAsItWas && !losesExamples && !path.endsWith('.rs'))
      return { ...remark, message: `Examples in ${path} were edited; none went, and no code changed.`, note: true };
    if (!oldTests || !/^(changed|deleted)-tests$/.test(remark.rule)) return remark;
    const note = (why: string) => ({ ...remark, message: `Tests in ${path} ${why}.`, note: true });
    if (oldTests.onlyRenamed) return note('changed only by a move, a rename or a private parameter, as the source did');
    const isTried = originalsPass && after.some(({ cwd }) => contains(cwd, path));
    return isTried && !oldTests.lost
      ? note('were edited; none went, and as they were they pass on the new code')
      : remark;
  });
}

/** A person accepts each finding, so that an edited test fails as it was is said with the edit. */
export function withFailuresFolded(remarks: Remark[]): Remark[] {
  const edited = new Set(remarks.flatMap(({ rule, file, note }) => (rule === 'changed-tests' && !note ? [file] : [])));
  const failures = remarks.filter(({ rule, file }) => rule === 'original-tests' && edited.has(file));
  return remarks.flatMap((remark) => {
    if (remark.rule !== 'changed-tests') return failures.includes(remark) ? [] : remark;
    const said = [remark, ...failures.filter(({ file }) => file === remark.file)].map(({ message }) => message);
    return { ...remark, message: said.join(' ') };
  });
}

/** A linter that gained rules is no weaker if the new code also passes under its settings as they were. */
export async function weighLintRules(submission: Submission, remarks: Remark[]): Promise<Remark[]> {
  const { analysis, base, round, after, experiment } = submission;
  const paths = analysis.files.filter(({ onlyGainsRules }) => onlyGainsRules).map(({ path }) => path);
  const isAbout = ({ rule, file = '' }: Remark) => rule === 'changed-settings' && paths.includes(file);
  if (!remarks.some(isAbout)) return remarks;
  const linters = round.results.filter(({ kind }) => kind === 'lint');
  const results = await experiment(
    { tree: round.tree, swapped: { paths, from: base } },
    linters.length > 0 ? linters : after,
  );
  if (results.length === 0 || !results.every(succeeded)) return remarks;
  const noted = (remark: Remark) => ({ ...remark, message: `${remark.file} gained rules, and lost none.`, note: true });
  return remarks.map((remark) => (isAbout(remark) ? noted(remark) : remark));
}

/** A test that failed before the change would still catch that fault: as it is now, it fails on the old code. */
export async function toothlessTests(submission: Submission): Promise<Remark[]> {
  const { analysis, base, before, after } = submission;
  const found: Remark[] = [];
  for (const now of after) {
    const then = resultFor(before, now);
    const suspect = analysis.files.find(
      (file) => isTestMaterial(file) && contains(now.cwd, file.path) && (file.runsBeforeOldTests || file.oldTests),
    );
    if (!suspect || !then?.failed) continue;

    const steps = wholeSuite(submission, now);
    const onOldCode = await runTests(submission, await oldCode(submission), steps);
    const passing = testsThat('passed', onOldCode);
    const toothless = testsThat('failed', then).filter((name) => onOldCode.exit_code === 0 || passing.includes(name));
    if (toothless.length === 0) continue;
    // The control shows that it is the change to the tests, and not the copy, that makes them pass.
    const control = await runTests(submission, { tree: base }, steps);
    const name = testsThat('failed', control).find((each) => toothless.includes(each));
    const message = `The test "${name}" failed before, but with the changes to ${suspect.path} it passes on the old code too.`;
    if (name) found.push({ rule: 'toothless-tests', file: suspect.path, message });
  }
  return found;
}
