import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readStateFile, writeStateFile } from '../../src/workspace/files/state-folder.ts';
import { folderWith } from '../support/folders.ts';
import { commitAll, git, projectWith } from './project.ts';

const name = 'orchestration.local.md';

test("a state file is read back and stays out of git status, beside the user's own rules", async () => {
  const { place, root, put, text } = projectWith({ a: '' });
  commitAll(root);
  put({ '.git/info/exclude': 'mine', mine: '' });
  await writeStateFile(place, name, 'one');
  await writeStateFile(place, name, 'two');
  expect(readStateFile(place, name)).toBe('two');
  expect(git(root, 'status', '--porcelain')).toBe('');
  expect(text('.git/info/exclude')).toBe('mine\n**/.claude/*.local.md*\n');
});

test('it stays out of git status in a subfolder of a worktree', async () => {
  const main = folderWith({ 'app/a': '' });
  const worktree = join(folderWith(), 'tree');
  commitAll(main);
  git(main, 'worktree', 'add', worktree);
  await writeStateFile(projectWith({}, join(worktree, 'app')).place, name, 'text');
  expect(readdirSync(join(worktree, 'app/.claude'))).toEqual([name]);
  expect(git(worktree, 'status', '--porcelain')).toBe('');
});

test('nothing is written or read through a .claude that links outside', async () => {
  const { place, at } = projectWith();
  const outside = folderWith({ [name]: 'theirs' });
  symlinkSync(outside, at('.claude'));
  await expect(writeStateFile(place, name, 'text')).rejects.toThrow(/inside the project/);
  expect(readStateFile(place, name)).toBeUndefined();
  expect(readFileSync(join(outside, name), 'utf8')).toBe('theirs');
});

test('a state file that is a link is replaced, not followed, and other names are not state files', async () => {
  const { place, at, text } = projectWith({ '.env': 'A=1' });
  mkdirSync(at('.claude'));
  symlinkSync('../.env', at(`.claude/${name}`));
  expect(readStateFile(place, name)).toBeUndefined();
  expect(readStateFile(place, '../.env')).toBeUndefined();
  await writeStateFile(place, name, 'text');
  expect([text('.env'), text(`.claude/${name}`)]).toEqual(['A=1', 'text']);
});
