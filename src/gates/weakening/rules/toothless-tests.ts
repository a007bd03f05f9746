import type { FileFacts } from '../../rules/analysis.ts';
import { namesWith, runInCopy } from '../copy.ts';
import { answersFor, runOf, type Trial, type Weakening } from '../trial.ts';
import type { Unversioned } from '../unversioned.ts';

/** A test that failed before the change would still catch that fault: as it is now, it fails on the old code. */
export async function toothlessTests(trial: Trial, edits: FileFacts[], unversioned: Unversioned): Promise<Weakening[]> {
  const changed = edits.filter(({ role }) => role === 'test' || role === 'fixture');
  const found: Weakening[] = [];
  for (const { check } of trial.after) {
    const then = runOf(trial.before, check);
    const suspect = changed.find((edit) => answersFor(check, edit.path) && edit.runsBeforeOldTests);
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
