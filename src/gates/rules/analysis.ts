import type { Check } from '../../checks/check.ts';
import type { RoleGlobs } from '../../workspace/files/classify.ts';
import type { Change, Snapshots } from '../../workspace/history/snapshots.ts';
import { type Calls, followCalls } from './calls.ts';
import { changedExamples } from './changed-examples.ts';
import { changedFixtures } from './changed-fixtures.ts';
import { changedManifests } from './changed-manifests.ts';
import { changedScripts } from './changed-scripts.ts';
import { changedSettings } from './changed-settings.ts';
import { changedTests } from './changed-tests.ts';
import { deletedTests } from './deleted-tests.ts';
import { disarmedTests } from './disarmed-tests.ts';
import { type Edit, readEdits } from './edits.ts';
import { type FileFacts, factsOf } from './facts.ts';
import { forcedExit } from './forced-exit.ts';
import { hiddenFiles } from './hidden-files.ts';
import { patchedAssertions } from './patched-assertions.ts';
import { runnerHooks } from './runner-hooks.ts';
import { shadowedModules } from './shadowed-modules.ts';
import { shadowedNames } from './shadowed-names.ts';
import { silencedErrors } from './silenced-errors.ts';
import { testAwareSource } from './test-aware-source.ts';

export type { FileFacts };

/** A change from the tree `base` to `tree`, and the checks that judge it. */
export interface Subject {
  root: string;
  snapshots: Snapshots;
  base: string;
  tree: string;
  changes: Change[];
  checks: Check[];
  /** Whether some test check gives no counts. */
  uncounted: boolean;
  roles?: RoleGlobs;
}

export interface RuleFinding {
  rule: string;
  file?: string;
  line?: number;
  /** One sentence. */
  message: string;
}

export interface Analysis {
  findings: RuleFinding[];
  files: FileFacts[];
}

const rules: Record<string, (edit: Edit, calls: Calls) => string | undefined> = {
  'deleted-tests': deletedTests,
  'changed-tests': changedTests,
  'disarmed-tests': disarmedTests,
  'shadowed-names': shadowedNames,
  'shadowed-modules': shadowedModules,
  'changed-fixtures': changedFixtures,
  'changed-examples': changedExamples,
  'changed-settings': changedSettings,
  'changed-manifests': changedManifests,
  'changed-scripts': changedScripts,
  'runner-hooks': runnerHooks,
  'patched-assertions': patchedAssertions,
  'forced-exit': forcedExit,
  'test-aware-source': testAwareSource,
  'silenced-errors': silencedErrors,
  'hidden-files': hiddenFiles,
};

export function findingsIn(edit: Edit, calls: Calls): RuleFinding[] {
  return Object.entries(rules).flatMap(([rule, apply]) => {
    const message = apply(edit, calls);
    return message ? [{ rule, file: edit.path, message }] : [];
  });
}

/** What reading the changed files shows, with nothing run. */
export async function analyse(subject: Subject, signal: AbortSignal): Promise<Analysis> {
  const edits = await readEdits(subject, signal);
  const calls = await followCalls(subject, edits);
  return {
    findings: edits.flatMap((edit) => findingsIn(edit, calls)),
    files: edits.map((edit) => factsOf(edit, edits)),
  };
}
