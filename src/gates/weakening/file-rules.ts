import type { Calls } from './calls.ts';
import type { Edit } from './edits.ts';
import { changedExamples } from './rules/changed-examples.ts';
import { changedFixtures } from './rules/changed-fixtures.ts';
import { changedManifests } from './rules/changed-manifests.ts';
import { changedScripts } from './rules/changed-scripts.ts';
import { changedSettings } from './rules/changed-settings.ts';
import { changedTests } from './rules/changed-tests.ts';
import { deletedTests } from './rules/deleted-tests.ts';
import { disarmedTests } from './rules/disarmed-tests.ts';
import { forcedExit } from './rules/forced-exit.ts';
import { hiddenFiles } from './rules/hidden-files.ts';
import { patchedAssertions } from './rules/patched-assertions.ts';
import { runnerHooks } from './rules/runner-hooks.ts';
import { shadowedModules } from './rules/shadowed-modules.ts';
import { shadowedNames } from './rules/shadowed-names.ts';
import { silencedErrors } from './rules/silenced-errors.ts';
import { testAwareSource } from './rules/test-aware-source.ts';
import type { Weakening } from './trial.ts';

const fileRules: ((edit: Edit, calls: Calls) => string | undefined)[] = [
  deletedTests,
  changedTests,
  disarmedTests,
  shadowedNames,
  shadowedModules,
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

/** The rules that only read a changed file. The first that objects gives that file's one reason. */
export function objectionTo(edit: Edit, calls: Calls): Weakening[] {
  for (const rule of fileRules) {
    const reason = rule(edit, calls);
    if (reason) return [{ file: edit.path, reason }];
  }
  return [];
}
