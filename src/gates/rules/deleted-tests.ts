import type { Edit } from './edits.ts';

/** No test file or fixture is deleted, or renamed to where the runner may not look. */
export function deletedTests({ path, kind, role, before }: Edit): string | undefined {
  if (kind !== 'deleted' || before.trim() === '') return undefined;
  if (role === 'test') return `The test file ${path} was deleted or renamed.`;
  if (role === 'fixture') return `The fixture ${path} was deleted or renamed.`;
}
