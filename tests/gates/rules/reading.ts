import { findingsIn } from '../../../src/gates/rules/analysis.ts';
import { editOf } from '../../../src/gates/rules/edits.ts';

const calls = {
  tasks: new Map(),
  files: new Set(),
  words: new Set(),
  lints: true,
  runsDoctests: true,
  uncounted: false,
  folders: ['.'],
  added: [],
  code: ['src/app.js'],
  hadFolder: (folder) => !folder.includes('new'),
};

/** Why the change to one file is reported, or 'clean'. */
export function reasonFor(path: string, before: string | undefined, after: string, given = {}) {
  const edit = editOf(path, before === undefined ? 'added' : 'modified', before ?? '', after);
  return findingsIn(edit, { ...calls, ...given })[0]?.message ?? 'clean';
}

/** Reads a change written in place: «+added», «-removed». */
export function reasonForMarked(path: string, marked: string, given = {}) {
  const side = (kept: string) => marked.replace(/«([+-])([^»]*)»/g, (_, sign, text) => (sign === kept ? text : ''));
  return reasonFor(path, side('-'), side('+'), given);
}
