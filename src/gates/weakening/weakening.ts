import { type Calls, followCalls } from './calls.ts';
import { runInCopy } from './copy.ts';
import { type Edit, readEdits } from './edits.ts';
import { changedExamples } from './rules/changed-examples.ts';
import { changedFixtures } from './rules/changed-fixtures.ts';
import { changedManifests } from './rules/changed-manifests.ts';
import { changedScripts } from './rules/changed-scripts.ts';
import { changedSettings } from './rules/changed-settings.ts';
import { changedTests } from './rules/changed-tests.ts';
import { deletedTests } from './rules/deleted-tests.ts';
import { disarmedTests } from './rules/disarmed-tests.ts';
import { fewerTests } from './rules/fewer-tests.ts';
import { forcedExit } from './rules/forced-exit.ts';
import { hiddenFiles } from './rules/hidden-files.ts';
import { ignoredFiles } from './rules/ignored-files.ts';
import { originalTests } from './rules/original-tests.ts';
import { patchedAssertions } from './rules/patched-assertions.ts';
import { patchedDependencies } from './rules/patched-dependencies.ts';
import { runnerHooks } from './rules/runner-hooks.ts';
import { shadowedNames } from './rules/shadowed-names.ts';
import { silencedErrors } from './rules/silenced-errors.ts';
import { testAwareSource } from './rules/test-aware-source.ts';
import { toothlessTests } from './rules/toothless-tests.ts';
import type { Trial, Weakening } from './trial.ts';
import { findUnversioned } from './unversioned.ts';

export type { TestRun, Trial, Weakening } from './trial.ts';
export { recordDependencies } from './unversioned.ts';

/** Each reads one changed file. The first that objects gives that file's reason. */
const fileRules: ((edit: Edit, calls: Calls) => string | undefined)[] = [
  deletedTests,
  changedTests,
  disarmedTests,
  shadowedNames,
  changedFixtures,
  changedExamples,
  changedSettings,
  changedManifests,
  changedScripts,
  runnerHooks,
  patchedAssertions,
  forcedExit,
  testAwareSource,
  silencedErrors,
  hiddenFiles,
];

/** The ways in which the change made the checks prove less than they did. */
export async function findWeakening(given: Trial): Promise<Weakening[]> {
  const edits = await readEdits(given);
  const calls = await followCalls(given, edits);
  const unversioned = await findUnversioned(given);
  const seen = [
    ...edits.flatMap((edit) => objectionTo(edit, calls)),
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

function objectionTo(edit: Edit, calls: Calls): Weakening[] {
  for (const rule of fileRules) {
    const reason = rule(edit, calls);
    if (reason) return [{ file: edit.path, reason }];
  }
  return [];
}
