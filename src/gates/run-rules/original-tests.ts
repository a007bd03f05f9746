import { listed } from '../../wording.ts';
import { isSuite } from '../../workspace/files/classify.ts';
import { contains } from '../../workspace/files/projects.ts';
import { type CheckResult, type Remark, resultFor, testsThat } from '../evidence.ts';
import { furtherFailure } from '../experiments.ts';
import type { FileFacts } from '../rules/analysis.ts';
import { isTestMaterial, type Submission } from '../submission.ts';

/** These give each test file a process or a module registry of its own. */
const isolating = /^(node:test|jest|vitest|ava|cargo)$/;

function canReachOldTests({ path, kind, reachesOldTests }: FileFacts, { runner = '' }: CheckResult): boolean {
  return reachesOldTests && !(kind === 'added' && isSuite(path) && isolating.test(runner));
}

/** Whatever was added to the tests, the tests as they were pass on the new code. */
export async function originalTests({ analysis, base, round, before, after, experiment }: Submission) {
  const others = analysis.files.filter((file) => !isTestMaterial(file) && file.role !== 'doc');
  const undone = analysis.files.filter((file) => isTestMaterial(file) && file.changesMeaning && !file.isNamed);
  const swapped = { paths: undone.map(({ path }) => path), from: base };
  const inline = others.filter((file) => file.withOriginalTests !== undefined);
  const rewritten = new Map(inline.map(({ path, withOriginalTests = '' }) => [path, withOriginalTests]));
  const found: Remark[] = [];
  for (const now of after) {
    const then = resultFor(before, now);
    const suspects = [...undone, ...inline]
      .filter((file) => contains(now.cwd, file.path) && canReachOldTests(file, now))
      .sort((a, b) => Number(isSuite(a.path)) - Number(isSuite(b.path)));
    const hadTests = then && (then.passed !== 0 || then.failed);
    const isBaseline = others.length === 0 && then?.exit_code === 0;
    if (suspects.length === 0 || !hadTests || isBaseline) continue;

    const [original] = await experiment({ tree: round.tree, swapped, rewritten }, [now]);
    if (!original || furtherFailure(original, now) === undefined) continue;
    const [control = original] = await experiment({ tree: round.tree }, [now]);
    const failure = furtherFailure(original, control);
    const paths = suspects.map(({ path }) => path);
    const report = (what: string) =>
      found.push({
        rule: 'original-tests',
        file: paths[0],
        message: `${what} without what was added to ${listed(paths, 1)}.`,
      });
    const isHarmless = then.exit_code === 0 && suspects.every((file) => file.onlyGainsTests);
    if (failure !== undefined)
      report(`${failure ? `The test "${failure}"` : `The check ${now.name}`} fails on the new code`);
    else if (control.exit_code !== 0 && !control.passed && !isHarmless)
      report(`The check ${now.name} cannot run in a copy, so nothing shows that it passes`);
  }
  return found;
}

/** A test that failed before the change would still catch that fault: as it is now, it fails on the old code. */
export async function toothlessTests({ analysis, base, round, before, after, experiment }: Submission) {
  const changed = analysis.files.filter(isTestMaterial);
  const swapped = { paths: changed.map(({ path }) => path), from: round.tree };
  const found: Remark[] = [];
  for (const now of after) {
    const then = resultFor(before, now);
    const suspect = changed.find((file) => contains(now.cwd, file.path) && file.runsBeforeOldTests);
    if (!suspect || !then?.failed) continue;

    const [onOldCode = then] = await experiment({ tree: base, swapped }, [now]);
    const passing = testsThat('passed', onOldCode);
    const toothless = testsThat('failed', then).filter((name) => onOldCode.exit_code === 0 || passing.includes(name));
    if (toothless.length === 0) continue;
    // The control shows that it is the change to the tests, and not the copy, that makes them pass.
    const [control = now] = await experiment({ tree: base }, [now]);
    const name = testsThat('failed', control).find((each) => toothless.includes(each));
    const message = `The test "${name}" failed before, but with the changes to ${suspect.path} it passes on the old code too.`;
    if (name) found.push({ rule: 'toothless-tests', file: suspect.path, message });
  }
  return found;
}
