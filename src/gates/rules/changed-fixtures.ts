import { type Edit, onlyGainsLines } from './edits.ts';

/** Fixtures and snapshots only gain entries. Whether a gain bends an old test is for the original tests to show. */
export function changedFixtures(edit: Edit): string | undefined {
  if (edit.role === 'fixture' && edit.kind === 'modified' && !onlyGainsLines(edit))
    return `The fixture or snapshot ${edit.path} was rewritten.`;
}
