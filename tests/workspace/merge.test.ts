import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mergeTrees } from '../../src/workspace/history/merge.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { folderWith, placeAt, writeFiles } from '../support/folders.ts';

test('a file on one side and a folder on the other conflict, and neither replaces the other', async () => {
  const [place, runDir] = [placeAt(folderWith({ 'a.txt': '' })), folderWith()];
  const snapshots = openSnapshots(place, runDir);
  async function treeWith(files) {
    rmSync(join(place.root, 'NOTES'), { recursive: true, force: true });
    writeFiles(place.root, files);
    return snapshots.take();
  }
  const [from, file, folder] = [await treeWith({}), await treeWith({ NOTES: '' }), await treeWith({ 'NOTES/a': '' })];
  expect(await mergeTrees(place, runDir, { from, to: file, onto: folder })).toEqual({
    tree: folder,
    conflicts: ['NOTES'],
  });
  expect(await mergeTrees(place, runDir, { from, to: folder, onto: file })).toEqual({
    tree: file,
    conflicts: ['NOTES/a'],
  });
  expect(await mergeTrees(place, runDir, { from: folder, to: file, onto: folder })).toEqual({
    tree: file,
    conflicts: [],
  });
});
