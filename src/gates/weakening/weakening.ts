import { analyse } from '../rules/analysis.ts';
import { runInCopy } from './copy.ts';
import { fewerTests } from './rules/fewer-tests.ts';
import { idleTests } from './rules/idle-tests.ts';
import { ignoredFiles } from './rules/ignored-files.ts';
import { originalTests } from './rules/original-tests.ts';
import { patchedDependencies } from './rules/patched-dependencies.ts';
import { toothlessTests } from './rules/toothless-tests.ts';
import type { Trial, Weakening } from './trial.ts';
import { findUnversioned } from './unversioned.ts';

export type { TestRun, Trial, Weakening } from './trial.ts';
export { recordDependencies } from './unversioned.ts';

/** The ways in which the change made the checks prove less than they did. */
export async function findWeakening(given: Trial): Promise<Weakening[]> {
  const uncounted = given.after.some(({ passed }) => passed === undefined);
  const { findings, files: edits } = await analyse({ ...given, root: given.place.root, uncounted }, given.signal);
  const unversioned = await findUnversioned(given);
  const seen = [
    ...findings.map(({ file, message }) => ({ file, reason: message })),
    ...fewerTests(given),
    ...(await patchedDependencies(given, unversioned)),
  ];
  // The rest run checks again, which is worth the time only while the change could still be verified.
  if (seen.length > 0) return seen;

  const testChecks = edits.length > 0 ? given.after.map(({ check }) => check) : [];
  const before = given.before ?? (await runInCopy(given, unversioned, { tree: given.base }, testChecks));
  const trial = { ...given, before };
  const reruns = [
    () => fewerTests(trial),
    () => idleTests(trial, edits),
    () => originalTests(trial, edits, unversioned),
    () => toothlessTests(trial, edits, unversioned),
    () => ignoredFiles(trial, unversioned),
  ];
  for (const rule of reruns) {
    const found = await rule();
    if (found.length > 0) return found;
  }
  return [];
}
