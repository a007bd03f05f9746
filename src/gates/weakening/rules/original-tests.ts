import { isSuite } from '../../../workspace/files/classify.ts';
import type { FileFacts } from '../../rules/analysis.ts';
import { furtherFailure, runInCopy } from '../copy.ts';
import { answersFor, runOf, type TestRun, type Trial, type Weakening } from '../trial.ts';
import type { Unversioned } from '../unversioned.ts';

/** These give each test file a process or a module registry of its own. */
const isolating = /^(node:test|jest|vitest|ava|cargo)$/;

/** Whatever was added to the tests, the tests as they were pass on the new code. */
export async function originalTests(trial: Trial, edits: FileFacts[], unversioned: Unversioned): Promise<Weakening[]> {
  const others = edits.filter((edit) => !isTestMaterial(edit) && edit.role !== 'doc');
  const undone = edits.filter((edit) => isTestMaterial(edit) && edit.changesMeaning && !edit.isNamed);
  const swapped = { paths: undone.map(({ path }) => path), from: trial.base };
  const inline = others.filter((edit) => edit.withOriginalTests !== undefined);
  const rewritten = new Map(inline.map(({ path, withOriginalTests = '' }) => [path, withOriginalTests]));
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
      (then.exitCode !== 0 || !suspects.every((edit) => edit.onlyGainsTests))
    ) {
      const reason = `The check ${check.name} cannot run in a copy, so nothing shows that it passes without what was added to ${files}.`;
      found.push({ file: suspect.path, reason });
    }
  }
  return found;
}

function canReachOldTests({ path, kind, reachesOldTests }: FileFacts, { runner }: TestRun): boolean {
  return reachesOldTests && !(kind === 'added' && isSuite(path) && isolating.test(runner));
}

const isTestMaterial = ({ role }: FileFacts) => role === 'test' || role === 'fixture';
