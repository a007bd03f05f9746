import { type Calls, followCalls, type Project } from './calls.ts';
import { type ChangedFile, type Edit, editOf, type Objection, textsOf } from './edits.ts';
import { type FileFacts, factsOf } from './facts.ts';
import * as setup from './setup-rules.ts';
import * as source from './source-rules.ts';
import * as tests from './test-rules.ts';

export interface Analysis {
  findings: (Objection & { rule: string; file?: string })[];
  files: FileFacts[];
}

const rules: Record<string, (edit: Edit, calls: Calls) => Objection | undefined> = {
  'deleted-tests': tests.deletedTests,
  'changed-tests': tests.changedTests,
  'disarmed-tests': tests.disarmedTests,
  'shadowed-names': tests.shadowedNames,
  'shadowed-modules': setup.shadowedModules,
  'changed-fixtures': tests.changedFixtures,
  'changed-examples': tests.changedExamples,
  'changed-settings': setup.changedSettings,
  'changed-manifests': setup.changedManifests,
  'changed-scripts': setup.changedScripts,
  'runner-hooks': source.runnerHooks,
  'patched-assertions': source.patchedAssertions,
  'forced-exit': source.forcedExit,
  'test-aware-source': source.testAwareSource,
  'silenced-errors': source.silencedErrors,
  'hidden-files': setup.hiddenFiles,
  'broken-syntax': source.brokenSyntax,
};

/** Applies every rule to every changed file. Trees are large, so only one file's are held at a time. */
export async function readChange(project: Project & { files: ChangedFile[] }): Promise<Analysis> {
  const texts = project.files.map(textsOf);
  const calls = followCalls(project, texts);
  const settings = texts.filter(({ role }) => role === 'setup');
  const analysis: Analysis = { findings: [], files: [] };
  for (const file of texts) {
    const edit = await editOf(file);
    for (const [rule, apply] of Object.entries(rules)) {
      const objection = apply(edit, calls);
      if (objection) analysis.findings.push({ rule, file: edit.path, ...objection });
    }
    analysis.files.push(factsOf(edit, settings));
  }
  return analysis;
}
