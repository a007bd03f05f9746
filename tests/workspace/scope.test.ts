import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { learnSecrets } from '../../src/workspace/search/secrets.ts';
import { folderWith } from '../support/folders.ts';
import { commitAll, git, projectWith } from './project.ts';

const listed = async (snapshots) => snapshots.list(await snapshots.take());
const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));

test('a plain folder leaves out dependencies, build output and state files, but not sources with such names', async () => {
  const sources = ['Cargo.toml', 'build/make.sh', 'src/target/arm.rs'];
  const { snapshots, put } = projectWith(
    empty(...sources, 'node_modules/a/b', '.venv/a', 'env/pyvenv.cfg', 'env/lib/a', 'target/debug/a'),
  );
  expect(await listed(snapshots)).toEqual(sources);
  put(empty('src/__pycache__/a.pyc', 'target/b', '.claude/deep-dive.local.md', '.claude/deep-dive.local.md.old'));
  expect(await listed(snapshots)).toEqual(sources);
});

test("conda's environments and those that ignore themselves are left out whole, but not a recipe or source beside one", async () => {
  const { snapshots } = projectWith({
    ...empty('.conda/meta.yaml', 'env/conda-meta/history', 'env/bin/python', 'venv/pyvenv.cfg'),
    'venv/.gitignore': '# Created by venv\n*\n',
    ...{ 'api/.gitignore': 'pyvenv.cfg', 'api/pyvenv.cfg': '', 'api/a.py': '' },
  });
  expect(await listed(snapshots)).toEqual(['.conda/meta.yaml', 'api/.gitignore', 'api/a.py']);
});

test("a run's ignore rules are fixed at its start, and the next run's are read afresh", async () => {
  const { snapshots, place, put } = projectWith({
    '.gitignore': '.env',
    '.env': '',
    'lib/.gitignore': '*',
    'lib/a': '',
  });
  await snapshots.take();
  put({ '.gitignore': 'hidden', hidden: '', 'lib/.gitignore': '' });
  expect(await listed(snapshots)).toEqual(['.gitignore', 'hidden', 'lib/.gitignore']);
  const next = openSnapshots(place, join(place.home, 'next'));
  expect(await listed(next)).toEqual(['.env', '.gitignore', 'lib/.gitignore', 'lib/a']);
});

test('ignored files that git tracks are covered, even after being deleted and made again', async () => {
  const { snapshots, root, at, put } = projectWith({
    '.gitignore': 'out',
    ...empty('out/a', 'out/b', 'node_modules/c'),
  });
  commitAll(root);
  git(root, 'add', '--force', 'out/a');
  expect(await listed(snapshots)).toEqual(['.gitignore', 'node_modules/c', 'out/a']);
  rmSync(at('out'), { recursive: true });
  expect(await listed(snapshots)).toEqual(['.gitignore', 'node_modules/c']);
  await snapshots.take();
  put(empty('out/a', 'out/b'));
  expect(await listed(snapshots)).toEqual(['.gitignore', 'node_modules/c', 'out/a']);
});

test('nested repositories are covered, with or without commits, old or new', async () => {
  const { snapshots, root, at, put } = projectWith({
    'lib/.gitignore': '*.o',
    ...empty('lib/a', 'lib/b.o', 'lib/c.o'),
  });
  commitAll(at('lib'));
  git(at('lib'), 'add', '--force', 'c.o');
  commitAll(root);
  put(empty('lib/deep/d'));
  git(at('lib/deep'), 'init');
  git(root, 'init', 'vacant');
  const base = await snapshots.take();
  expect(await snapshots.list(base)).toEqual(['lib/.gitignore', 'lib/a', 'lib/c.o', 'lib/deep/d']);
  put({ 'lib/a': 'changed', ...empty('lib/deep/e', 'later/f', 'vacant/g') });
  git(at('later'), 'init');
  const changes = await snapshots.changes(base, await snapshots.take());
  expect(changes.map(({ path }) => path)).toEqual(['later/f', 'lib/a', 'lib/deep/e', 'vacant/g']);
});

test("a subfolder of a repository follows the repository's rules", async () => {
  const top = folderWith({
    '.gitignore': '*.log\n/packages/*/dist\n/src\n',
    'packages/.gitignore': 'app/tmp/',
    other: '',
  });
  const { snapshots, put } = projectWith(empty('a.log', 'dist/a', 'src/a', 'tmp/a'), join(top, 'packages/app'));
  commitAll(top);
  put({ '../../.git/info/exclude': 'mine', mine: '' });
  expect(await listed(snapshots)).toEqual(['src/a']);
});

test('a project that the surrounding repository ignores is a plain folder', async () => {
  const top = folderWith({ '.gitignore': '*' });
  commitAll(top);
  expect(await listed(projectWith(empty('a'), join(top, 'app')).snapshots)).toEqual(['a']);
});

test('the fixed rules ignore just what git does', async () => {
  const part = fc.constantFrom('a', 'b', '*', '**', 'x*', '[ab]', '\\[id\\]', 'app');
  const rule = fc
    .tuple(
      fc.constantFrom('', '', '!', '/', '!/'),
      fc.array(part, { minLength: 1, maxLength: 3 }),
      fc.constantFrom('', '/', ' '),
    )
    .map(([start, parts, end]) => start + parts.join('/') + end);
  const rules = fc.array(rule, { maxLength: 3 }).map((lines) => lines.join('\r\n'));
  const files = empty('x1', 'b', 'a/x2', 'a/b/x3', 'a/b/a', '[id]/b', '[id]/a/x4', '[id]/a/b');
  const agrees = fc.asyncProperty(rules, rules, rules, rules, async (outer, own, inA, inId) => {
    const top = folderWith({ '.gitignore': `${outer}\n!/app/` });
    git(top, 'init');
    const ignoreFiles = { '.gitignore': own, 'a/.gitignore': inA, '[id]/.gitignore': inId };
    const { snapshots, place, root, put } = projectWith(ignoreFiles, join(top, 'app'));
    await snapshots.take();
    put(files);
    const expected = git(root, 'ls-files', '--others', '--exclude-standard').split('\n');
    const ordinary = (paths) => paths.filter((path) => path in files);
    for (const run of [snapshots, openSnapshots(place, join(place.home, 'next'))])
      expect(ordinary(await listed(run))).toEqual(ordinary(expected));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 25 });
});

test('what comes into folders that had long been unchanged is seen, by snapshots and by the search for secrets', async () => {
  const { snapshots, place, at, put } = projectWith({
    '.gitignore': '*.log\nout\n',
    ...empty('a/b/x', 'c/b/y', 'logs/old.log', 'out/deep/z'),
  });
  const secrets = async () => (await learnSecrets(place, { fresh: true })).files.sort();
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 10_000);
  onTestFinished(() => void vi.restoreAllMocks());
  for (const _ of [1, 2])
    expect([await listed(snapshots), await secrets()]).toEqual([['.gitignore', 'a/b/x', 'c/b/y'], []]);

  put(empty('logs/:(new) *', 'out/deep/.env'));
  for (const [from, to] of ['at', 'ca', 'tc']) renameSync(at(from), at(to));
  expect(await listed(snapshots)).toEqual(['.gitignore', 'a/b/y', 'c/b/x', 'logs/:(new) *']);
  expect(await secrets()).toEqual(['out/deep/.env']);
});
