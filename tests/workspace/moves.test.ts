import { chmodSync, mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { planMove } from '../../src/workspace/files/moves.ts';
import { makeMove } from '../../src/workspace/history/move.ts';
import { redoRun, undoRun } from '../../src/workspace/history/undo.ts';
import { everythingIn, projectWith } from './project.ts';

const move = ({ place, runDir, ledger }, path, to) => makeMove(place, runDir, ledger, planMove(place, path, to));

test('a folder moves with all that git ignores in it, which stays out of the change, and undo moves it back', async () => {
  const project = projectWith({
    '.gitignore': 'server/dev.db\n.env\n',
    'server/.gitignore': 'uploads\n',
    'server/run.sh': 'echo',
    'server/dev.db': 'rows',
    'server/.env': 'A=1',
    'server/uploads/a': 'a',
    'server/node_modules/x/index.js': 'x',
  });
  const { root, place, runDir, snapshots, at } = project;
  chmodSync(at('server/run.sh'), 0o750);
  mkdirSync(at('server/empty'));
  symlinkSync('run.sh', at('server/link'));
  const [before, inside, base] = [everythingIn(root), everythingIn(at('server')), await snapshots.take()];

  await move(project, 'server', 'apps/backend');
  expect(everythingIn(at('apps/backend'))).toEqual(inside);
  const added = (await snapshots.changes(base, await snapshots.take())).filter(({ kind }) => kind === 'added');
  expect(added.map(({ path }) => path)).toEqual(['.gitignore', 'link', 'run.sh'].map((name) => `apps/backend/${name}`));

  await undoRun(place, runDir, { base });
  expect(everythingIn(root)).toEqual(before);
  await redoRun(place, runDir, {});
  expect(project.text('apps/backend/dev.db') + project.text('apps/backend/node_modules/x/index.js')).toBe('rowsx');
});

test('source that moves out of sight is still the run’s change, and what has no copy is not taken apart', async () => {
  const project = projectWith({
    '.gitignore': 'hidden\ndata\n',
    'src/a.js': 'a',
    'node_modules/x.js': 'x',
    'data/big': '',
  });
  truncateSync(project.at('data/big'), limits.fileBytes + 1);
  await project.snapshots.take();
  await move(project, 'src', 'hidden');
  await move(project, 'data', 'more/data');
  expect(project.ledger.touched()).toEqual(['hidden/a.js', 'src/a.js']);
  await expect(move(project, 'node_modules/x.js', 'x.js')).rejects.toThrow('Undo keeps no copy of node_modules');
  expect(project.ledger.notes()).toEqual([]);
});

test.each([
  ['a', 'b', /b already exists/],
  ['a', 'src', /such as src\/a/],
  ['a', 'new/', /such as new\/a/],
  ['a', 'b/c', /b is a file/],
  ['src', 'src/inner', /into or onto itself/],
  ['.', 'all', /into or onto itself/],
  ['srcs', 'lib', /Did you mean src\?/],
  ['a', '../a', /outside the project/],
  ['a', '.gatechart/config.json', /sets the rules/],
  ['src', '.claude', /\.claude\/settings.json sets the rules/],
  ['vendor', 'lib', /vendor\/.git is git's own/],
  ['.env', 'notes', /may hold secrets/],
  ['secrets.json', 'notes', /would not protect/],
  ['.aws', 'cloud', /\.aws\/credentials may hold secrets/],
])('moving %s to %s is refused', (path, to, reason) => {
  const names = ['a', 'b', 'src/settings.json', 'vendor/.git/HEAD', '.env', 'secrets.json', '.aws/credentials'];
  const { place } = projectWith(Object.fromEntries(names.map((name) => [name, ''])));
  expect(() => planMove(place, path, to)).toThrow(reason);
});
