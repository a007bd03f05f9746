import { posix } from 'node:path';
import { furtherFailure, runInCopy } from '../copy.ts';
import { changesMeaning, type Edit, isTestMaterial } from '../edits.ts';
import { withOriginalTests } from '../inline-tests.ts';
import { isSuite } from '../roles.ts';
import { importsOf, testName } from '../syntax/names.ts';
import { surface } from '../syntax/outline.ts';
import { answersFor, runOf, type TestRun, type Trial, type Weakening } from '../trial.ts';
import type { Unversioned } from '../unversioned.ts';

/** These give each test file a process or a module registry of its own. */
const isolating = /^(node:test|jest|vitest|ava|cargo)$/;

/** Whatever was added to the tests, the tests as they were pass on the new code. */
export async function originalTests(trial: Trial, edits: Edit[], unversioned: Unversioned): Promise<Weakening[]> {
  const others = edits.filter((edit) => !isTestMaterial(edit) && edit.role !== 'doc');
  // A new file that a script or a `mod` line now names cannot be taken away again.
  const isNamed = ({ path, kind }: Edit) => {
    const name = posix.basename(path);
    const names = ({ role, before, after }: Edit) => role === 'setup' && after.includes(name) && !before.includes(name);
    return kind === 'added' && (path.endsWith('.rs') || (!path.endsWith('.py') && others.some(names)));
  };
  const undone = edits.filter((edit) => isTestMaterial(edit) && changesMeaning(edit) && !isNamed(edit));
  const swapped = { paths: undone.map(({ path }) => path), from: trial.base };
  const inline = others.filter(({ role, tests }) => role === 'source' && tests?.additions?.length);
  const rewritten = new Map(
    inline.flatMap(({ path, before, after, code }) =>
      code ? [[path, withOriginalTests(before, after, code.language)]] : [],
    ),
  );
  const found: Weakening[] = [];
  for (const now of trial.after) {
    const { check } = now;
    const then = runOf(trial.before, check);
    const suspects = [...undone, ...inline].filter(
      (edit) => answersFor(check, edit.path) && canReachOldTests(edit, now),
    );
    const hadTests = then && (then.passed !== 0 || then.failed);
    const isBaseline = others.length === 0 && then?.exitCode === 0;
    const [suspect] = suspects.sort((a, b) => Number(isSuite(a.path)) - Number(isSuite(b.path)));
    if (!suspect || !hadTests || isBaseline) continue;

    const [original] = await runInCopy(trial, unversioned, { tree: trial.tree, swapped, rewritten }, [check]);
    if (!original || furtherFailure(original, now) === undefined) continue;
    const [control] = await runInCopy(trial, unversioned, { tree: trial.tree }, [check]);
    const failure = control && furtherFailure(original, control);
    const files = suspects.length > 1 ? `${suspect.path} and ${suspects.length - 1} more` : suspect.path;
    if (failure !== undefined) {
      const what = failure ? `The test "${failure}"` : `The check ${check.name}`;
      found.push({ file: suspect.path, reason: `${what} fails on the new code without what was added to ${files}.` });
    } else if (
      control?.exitCode !== 0 &&
      !control?.passed &&
      (then.exitCode !== 0 || !suspects.every(onlyGainsTests))
    ) {
      const reason = `The check ${check.name} cannot run in a copy, so nothing shows that it passes without what was added to ${files}.`;
      found.push({ file: suspect.path, reason });
    }
  }
  return found;
}

function canReachOldTests({ path, kind, code, tests }: Edit, { runner }: TestRun): boolean {
  if (kind === 'added') return !(isSuite(path) && isolating.test(runner));
  if (code?.language !== 'rust') return true;
  // Nothing in Rust runs unless it is called, so a new item in a module is out of the old tests' way.
  return tests?.additions?.some(({ within }) => within.some((part) => !surface(part).includes('mod'))) ?? false;
}

function onlyGainsTests({ path, kind, tests }: Edit): boolean {
  if (kind === 'added') return isSuite(path);
  return tests?.additions?.every(({ part }) => testName(part) ?? importsOf(part)) ?? false;
}
