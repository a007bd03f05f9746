import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { writeDurably } from '../../src/workspace/files/durable.ts';
import { removeTemporaries, temporaryIn } from '../../src/workspace/files/owners.ts';
import { folderWith } from '../support/folders.ts';
import { everythingIn } from './project.ts';

test('a file keeps its mode unless given one, and nothing else is left', () => {
  const [folder, scratch] = [folderWith({ run: 'old' }), folderWith()];
  chmodSync(join(folder, 'run'), 0o777);
  writeDurably(join(folder, 'run'), 'new', scratch);
  writeDurably(join(folder, 'deep/private'), 'mine', join(scratch, 'missing'), 0o600);
  expect(everythingIn(folder)).toEqual({ run: '100777 new', deep: 'folder', 'deep/private': '100600 mine' });
  expect(readdirSync(scratch)).toEqual([]);
});

test('a write that fails leaves no temporary file', () => {
  const [folder, scratch] = [folderWith({ 'taken/a': '' }), folderWith()];
  expect(() => writeDurably(join(folder, 'taken'), 'text', scratch)).toThrow();
  expect(statSync(join(folder, 'taken')).isDirectory()).toBe(true);
  expect(readdirSync(scratch)).toEqual([]);
});

test("only a dead process's temporary files are removed", () => {
  const dead = spawnSync(process.execPath, ['--version']).pid;
  const folder = folderWith({ [`.gatechart-${dead}-a.tmp`]: '', 'notes.tmp': '' });
  const mine = temporaryIn(folder);
  writeFileSync(mine, '');
  removeTemporaries(folder);
  expect(readdirSync(folder).sort()).toEqual([basename(mine), 'notes.tmp']);
});
