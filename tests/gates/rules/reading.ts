import { readChange } from '../../../src/gates/rules/read-change.ts';
import { roleOf } from '../../../src/workspace/files/classify.ts';
import { openSnapshots } from '../../../src/workspace/history/snapshots.ts';
import { folderWith, writeFiles } from '../../support/folders.ts';

/** The two sides of a change written in place: «+added», «-removed». */
const sidesOf = (marked: string) =>
  ['-', '+'].map((kept) => marked.replace(/«([+-])([^»]*)»/g, (_, sign, text) => (sign === kept ? text : '')));

/** Reads a change in this process. Each file is marked text, or its two sides, of which one may be missing. */
export function analysisOf(changed, { lints = true, uncounted = false, root = '/nowhere', others = [] } = {}) {
  const files = Object.entries(changed).map(([path, given]) => {
    const [before, after] = (Array.isArray(given) ? given : sidesOf(given)).map((text) =>
      text === undefined ? undefined : Buffer.from(text),
    );
    return { path, kind: before ? (after ? 'modified' : 'deleted') : 'added', role: roleOf(path), before, after };
  });
  const paths = (side) => [
    ...files.filter((file) => file[side]).map(({ path }) => path),
    ...['src/app.js', 'old/a', 'packages/old/a', ...others],
  ];
  const checks = [{ name: 'check', kind: lints ? 'lint' : 'test', command: 'pytest --doctest-modules', cwd: '.' }];
  return readChange({ root, files, oldPaths: paths('before'), newPaths: paths('after'), checks, uncounted });
}

/** Why the change to one file is reported, or 'clean'. */
export async function reasonFor(path: string, before: string | undefined, after: string, given = {}) {
  const { findings } = await analysisOf({ [path]: [before, after] }, given);
  return findings[0]?.message ?? 'clean';
}

export const reasonForMarked = (path: string, marked: string, given = {}) => reasonFor(path, ...sidesOf(marked), given);

/** A project on disk, snapshotted before and after a change. */
export async function subjectOf(files, changed, command = 'true') {
  const [root, home] = [folderWith(files), folderWith()];
  const snapshots = openSnapshots({ project: root, root, home }, home);
  const base = await snapshots.take();
  writeFiles(root, changed);
  const tree = await snapshots.take();
  const checks = [{ name: 'test', kind: 'test', command, cwd: '.', toolchain: 'config' }];
  return { root, snapshots, base, tree, changes: await snapshots.changes(base, tree), checks };
}
