import { posix } from 'node:path';
import { replaced } from '../syntax/tree.ts';
import { swallowedAssertions } from './assertions.ts';
import { type Calls, followCalls, type Project } from './calls.ts';
import { addChangedCode, bestOf, type ChangedCode } from './changed-code.ts';
import { undeclaredImports } from './dependency-rules.ts';
import { type ChangedFile, type Edit, editOf, type Objection, type Texts, testsDiffer, textsOf } from './edits.ts';
import { type FileFacts, factsOf } from './facts.ts';
import { policyFor } from './manifest-policies.ts';
import { findMoves, followedCalls, type Moves, withRenames } from './moves.ts';
import * as setup from './setup-rules.ts';
import { specialCasedInputs, unreachedFiles } from './shortcut-rules.ts';
import { addSigns, type Signs } from './signs.ts';
import * as source from './source-rules.ts';
import * as tests from './test-rules.ts';

export interface Analysis extends Omit<ChangedCode, 'mutations'>, Signs {
  findings: (Objection & { rule: string; file?: string })[];
  files: FileFacts[];
  movedFiles: [from: string, to: string][];
  /** Each is a whole file, with one small thing changed on a changed line. */
  mutants: { file: string; line: number; was: string; now: string; content: string }[];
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
  'undeclared-imports': undeclaredImports,
  'special-cased-inputs': specialCasedInputs,
  'swallowed-assertions': swallowedAssertions,
};

/** Applies every rule to every changed file. Trees are large, so only one file's are held at a time. */
export async function readChange(project: Project & { files: ChangedFile[] }): Promise<Analysis> {
  const texts = project.files.map(textsOf);
  const calls = followCalls(project, texts);
  const settings = texts.filter(({ role }) => role === 'setup');
  const moves = await findMoves(texts);
  const byPath = new Map(texts.map((file) => [file.path, file]));
  const sourceMoved =
    moves.names.size + moves.homes.size > 0 ||
    [...moves.files.keys()].some((path) => byPath.get(path)?.role === 'source');
  const findings: Analysis['findings'] = [];
  const files: FileFacts[] = [];
  const code: ChangedCode = { functions: [], probes: [], mutations: [], removedExports: [], sources: new Map() };
  const signs: Signs = { uncalled: [], swallowed: [] };
  const testTexts = texts.flatMap(({ role, after }) => (role === 'test' ? after : []));
  for (const file of texts) {
    const successor = sourceMoved ? byPath.get(moves.files.get(file.path) ?? '') : undefined;
    const edit = await following(await editOf(file), moves, successor);
    // The set-up of a package that was deleted whole sets nothing up. Its tests are reported by themselves.
    const isMoot = edit.role === 'setup' && isPackageGone(edit.path, project);
    for (const [rule, apply] of isMoot ? [] : Object.entries(rules)) {
      const objection = apply(edit, calls);
      if (objection) findings.push({ rule, file: edit.path, ...objection });
    }
    const facts = factsOf(edit, settings);
    files.push(facts);
    if (edit.role !== 'source' || facts.nature !== 'code') continue;
    addChangedCode(code, edit, facts.changedLines, moves);
    addSigns(signs, edit, testTexts, calls);
  }
  const unreached = unreachedFiles(
    texts.filter(({ role }, index) => role === 'source' && files[index]?.nature === 'code'),
    calls,
  );
  if (unreached) findings.push({ rule: 'unreached-files', ...unreached });
  const { mutations, ...changed } = code;
  const mutants = bestOf(mutations).map((mutation) => {
    const { file, line, was, text: now } = mutation;
    return { file, line, was, now, content: replaced(calls.now(file), [mutation]) };
  });
  return { ...changed, ...signs, findings, files, mutants, movedFiles: [...moves.files] };
}

function isPackageGone(path: string, { oldPaths, newPaths }: Project): boolean {
  const folder = `${posix.dirname(path)}/`;
  const isInside = (each: string) => each.startsWith(folder);
  return !newPaths.some(isInside) && oldPaths.some((each) => isInside(each) && policyFor(each));
}

/** Adds how a file's old tests compare once they have followed the source. A moved file has a `successor`. */
async function following(edit: Edit, moves: Moves, successor: Texts | undefined): Promise<Edit> {
  if (!edit.tests || (edit.kind === 'deleted' && !successor)) return edit;
  const { path, role, before } = edit;
  const whole = successor ? await editOf({ path, role, before, kind: 'modified', after: successor.after }) : edit;
  const text = withRenames(whole, moves);
  if (text === undefined) return successor ? { ...edit, renamed: whole } : edit;
  const renamed = await editOf({ path, role, kind: 'modified', before: text, after: whole.after });
  const differs = edit.code && renamed.code && testsDiffer(edit.code.before, renamed.code.before, role);
  const followsParameters = whole.code && followedCalls(whole.code.before, whole.code.after, moves).size > 0;
  return !renamed.unparsed && (successor || differs) ? { ...edit, renamed, followsParameters } : edit;
}
