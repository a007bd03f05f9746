import { namesWith, runInCopy } from '../copy.ts';
import { type Edit, isTestMaterial } from '../edits.ts';
import { isSuite } from '../roles.ts';
import type { Addition } from '../syntax/growth.ts';
import { importsOf, isHook, testName } from '../syntax/names.ts';
import { answersFor, runOf, type Trial, type Weakening } from '../trial.ts';
import type { Unversioned } from '../unversioned.ts';

/** A test that failed before the change would still catch that fault: as it is now, it fails on the old code. */
export async function toothlessTests(trial: Trial, edits: Edit[], unversioned: Unversioned): Promise<Weakening[]> {
  const changed = edits.filter(isTestMaterial);
  const found: Weakening[] = [];
  for (const { check } of trial.after) {
    const then = runOf(trial.before, check);
    const suspect = changed.find((edit) => answersFor(check, edit.path) && runsBeforeOldTests(edit));
    if (!suspect || !then?.failed) continue;

    const swapped = { paths: changed.map(({ path }) => path), from: trial.tree };
    const [onOldCode] = await runInCopy(trial, unversioned, { tree: trial.base, swapped }, [check]);
    const passing = onOldCode ? namesWith('passed', onOldCode) : [];
    const toothless = namesWith('failed', then).filter((name) => onOldCode?.exitCode === 0 || passing.includes(name));
    if (toothless.length === 0) continue;
    // An editable install or a workspace link leads from the copy back to the new code.
    const [control] = await runInCopy(trial, unversioned, { tree: trial.base }, [check]);
    const name = control && namesWith('failed', control).find((each) => toothless.includes(each));
    const reason = `The test "${name}" failed before, but with the changes to ${suspect.path} it passes on the old code too.`;
    if (name) found.push({ file: suspect.path, reason });
  }
  return found;
}

function runsBeforeOldTests({ path, kind, role, after, tests }: Edit): boolean {
  if (kind === 'added') return role === 'test' && after !== '' && !isSuite(path) && !path.endsWith('.java');
  return tests?.additions?.some((addition) => !isInert(addition)) ?? false;
}

function isInert({ part, inList, following, siblings }: Addition): boolean {
  const isLast = following.length === 0 && !siblings.some(testName);
  return !isHook(part) && (inList || isLast || testName(part) !== undefined || importsOf(part) !== undefined);
}
