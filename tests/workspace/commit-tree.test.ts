import { chmodSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { mergeBase, treeOfCommit } from '../../src/workspace/history/commit-tree.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { folderWith, placeAt, writeFiles } from '../support/folders.ts';
import { commitAll, git } from '../support/repository.ts';

async function since(root: string, commit: string) {
  const [place, runDir] = [placeAt(root), folderWith()];
  const [base, snapshots] = [await treeOfCommit(place, runDir, commit), openSnapshots(place, runDir)];
  const changes = await snapshots.changes(base, await snapshots.take());
  return { changes: changes.map(({ kind, path }) => `${kind} ${path}`), before: (path) => snapshots.read(base, path) };
}

test("a commit's tree differs from the files by what was changed, and by nothing that git converts or leaves out", async () => {
  const names = [
    'same',
    'edited',
    'gone',
    'hidden',
    'sparse',
    'run.sh',
    'odd\nname',
    'was/folder',
    '.claude/a.local.md',
  ];
  const top = folderWith({
    ...Object.fromEntries(names.map((name) => [`app/${name}`, 'one\r\ntwo\r\n'])),
    'app/lib/inner': 'old',
    'app/lib/kept': 'old',
    'app/.gitignore': 'ignored',
    '.gitattributes': '* text eol=crlf',
    outside: 'old',
  });
  const root = join(top, 'app');
  symlinkSync('same', join(root, 'link'));
  commitAll(join(root, 'lib'));
  const commit = commitAll(top);
  git(root, 'update-index', '--assume-unchanged', 'hidden');
  git(root, 'update-index', '--skip-worktree', 'sparse');
  for (const path of ['gone', 'sparse', 'was']) rmSync(join(root, path), { recursive: true });
  const edited = ['edited', 'hidden', 'odd\nname', 'was', 'new', 'ignored', 'lib/inner', '../outside'];
  writeFiles(root, Object.fromEntries(edited.map((name) => [name, 'new'])));
  chmodSync(join(root, 'run.sh'), 0o755);
  const index = readFileSync(join(top, '.git/index'));

  const { changes, before } = await since(root, commit);
  expect(changes).toEqual([
    'modified edited',
    'deleted gone',
    'modified hidden',
    'modified lib/inner',
    'added new',
    'modified odd\nname',
    'modified run.sh',
    'added was',
    'deleted was/folder',
  ]);
  expect(String(await before('edited'))).toBe('one\r\ntwo\r\n');
  expect(String(await before('lib/inner'))).toBe('old');
  expect(readFileSync(join(top, '.git/index'))).toEqual(index);

  git(top, 'config', 'core.fileMode', 'false');
  expect((await since(root, commit)).changes).not.toContain('modified run.sh');
});

test('a base that cannot be found is refused with its cause and its remedy', async () => {
  const root = folderWith({ file: 'first' });
  await expect(mergeBase(root, 'HEAD')).rejects.toThrow(/not in a git repository.*git init/);
  git(root, 'init', '--initial-branch=main');
  await expect(mergeBase(root, 'HEAD')).rejects.toThrow(/has no commit.*Make one/);
  const first = commitAll(root);
  for (const branch of ['main', 'topic']) {
    git(root, 'checkout', '-B', branch, first);
    writeFiles(root, { file: branch });
    commitAll(root);
  }
  expect(await mergeBase(root, 'main')).toBe(first);
  await expect(mergeBase(root, 'mian')).rejects.toThrow(/no branch or commit mian.*git fetch/);
  await expect(mergeBase(root, '--all')).rejects.toThrow('no branch or commit --all');
  const unrelated = git(root, 'commit-tree', '-m', 'Apart', 'HEAD^{tree}');
  await expect(mergeBase(root, unrelated)).rejects.toThrow('no commit in common');

  const clone = folderWith();
  git(clone, 'clone', '--depth=1', '--no-single-branch', pathToFileURL(root).href, '.');
  await expect(mergeBase(clone, 'origin/main')).rejects.toThrow(/shallow.*does not reach back.*fetch-depth: 0/);
  git(clone, 'fetch', '--unshallow');
  await expect(mergeBase(clone, 'main')).rejects.toThrow('Did you mean origin/main?');

  expect(() => git(root, 'merge', 'main')).toThrow();
  await expect(mergeBase(root, 'HEAD')).rejects.toThrow(/A merge is in progress.*git merge --abort/);
  git(root, 'merge', '--abort');
  expect(() => git(root, 'rebase', 'main')).toThrow();
  await expect(mergeBase(root, 'HEAD')).rejects.toThrow('file has an unresolved conflict');
});
