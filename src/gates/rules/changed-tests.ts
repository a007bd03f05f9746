import { testName } from '../syntax/names.ts';
import { changesMeaning, describePlace, type Edit, onlyGainsLines } from './edits.ts';

/** Existing tests, inline ones included, keep every statement as it was. */
export function changedTests(edit: Edit): string | undefined {
  const { path, role, code, tests } = edit;
  if (edit.kind === 'deleted' && role === 'test') return undefined;
  if (role === 'test' && !code && changesMeaning(edit) && !onlyGainsLines(edit)) {
    return `Existing lines of the test file ${path} were changed or removed.`;
  }
  const lost = tests?.lost;
  const part = lost?.at(-1);
  if (!lost || !part) return undefined;
  if (testName(part)) return `The test code ${describePlace(lost, path)} was removed, renamed or declared differently.`;
  return `Existing test code was changed or removed, first at ${describePlace(lost, path)}:${part.line}.`;
}
