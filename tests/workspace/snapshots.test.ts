import { chmodSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { Refusal } from '../../src/refusal.ts';
import { projectStore } from '../../src/workspace/files/projects.ts';
import { openSnapshots, pruneSnapshots } from '../../src/workspace/history/snapshots.ts';
import { search } from '../../src/workspace/search/search.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { commitAll, everythingIn, git, projectWith } from './project.ts';

afterEach(() => vi.unstubAllEnvs());

const nextRun = (place, name = 'next') => openSnapshots(place, join(place.home, 'runs', name));

test('the id follows the files, and changes are counted', async () => {
  const { snapshots, put, at } = projectWith({ 'a\tb': 'one\ntwo\n', gone: 'x\n' });
  const base = await snapshots.take();
  expect(await snapshots.take()).toBe(base);
  put({ 'a\tb': 'one\n2\n3\n', 'é/new.bin': '\0' });
  rmSync(at('gone'));
  expect(await snapshots.changes(base, await snapshots.take())).toEqual([
    { path: 'a\tb', kind: 'modified', added: 2, removed: 1 },
    { path: 'gone', kind: 'deleted', added: 0, removed: 1 },
    { path: 'é/new.bin', kind: 'added', added: 0, removed: 0 },
  ]);
  put({ 'a\tb': 'one\ntwo\n', gone: 'x\n' });
  rmSync(at('é'), { recursive: true });
  expect(await snapshots.take()).toBe(base);
});

test('an empty project has a snapshot too', async () => {
  const { snapshots, put } = projectWith();
  const base = await snapshots.take();
  expect([await snapshots.take(), await snapshots.diff(base, base)]).toEqual([base, '']);
  put({ a: '' });
  expect(await snapshots.changes(base, await snapshots.take())).toMatchObject([{ path: 'a', kind: 'added' }]);
});

test('a rename is shown and counted as the lines that differ, and hides what either name would', async () => {
  const body = (word) => Array.from({ length: 20 }, (_, index) => `${word} ${index}\n`).join('');
  const { snapshots, at, put } = projectWith({ 'a b': body('code'), '.env': body('hidden'), z: 'one\n' });
  const base = await snapshots.take();
  for (const path of ['a b', '.env']) rmSync(at(path));
  put({ 'lib/c': `${body('code')}more\n`, notes: `${body('hidden')}more\n`, z: 'two\n' });
  const tree = await snapshots.take();

  expect(await snapshots.renames(base, tree)).toEqual([
    { from: 'a b', to: 'lib/c', added: 1, removed: 0 },
    { from: '.env', to: 'notes', added: 1, removed: 0 },
  ]);
  expect(await snapshots.diff(base, tree, ['a b'])).toMatch(
    /rename from a b\nrename to lib\/c\n.* code 19\n\+more\n$/s,
  );
  expect(await snapshots.diff(base, tree, ['notes', 'z'])).toMatch(
    /^diff --git a\/.env b\/notes\n\[May hold.*\ndiff --git a\/z/,
  );
});

test('a diff names secret files without their content, and can be narrowed', async () => {
  const { snapshots, put, at } = projectWith({ '.a': 'x\n', '.env': 'A=old\n', 'src/b': 'one\n' });
  const base = await snapshots.take();
  rmSync(at('.a'));
  symlinkSync('src', at('.a'));
  put({ '.env': 'A=new\n', 'src/b': 'diff --git two\n', 'z "z".key': 'A=key\n' });
  const tree = await snapshots.take();
  const narrow = 'diff --git a/src/b b/src/b\n--- a/src/b\n+++ b/src/b\n@@ -1 +1 @@\n-one\n+diff --git two\n';
  expect(await snapshots.diff(base, tree, ['src'])).toBe(narrow);
  const whole = await snapshots.diff(base, tree);
  expect(whole).toContain(`b/.env\n[May hold secrets, so the change is not shown.]\n${narrow}`);
  expect(whole).not.toContain('A=');
});

test('files are stored and copied byte for byte, whatever .gitattributes asks for', async () => {
  const attributes = '* text=auto eol=crlf ident filter=lfs\n*.txt -diff working-tree-encoding=UTF-16\n';
  const { snapshots, put, at, root } = projectWith({ '.gitattributes': attributes, 'd/a.txt': '$Id$\r\n', run: '\n' });
  chmodSync(at('run'), statSync(at('run')).mode | 0o111);
  symlinkSync('d/a.txt', at('link'));
  const base = await snapshots.take();
  const copy = join(folderWith(), 'copy');
  await snapshots.copyTo(base, copy);
  expect(everythingIn(copy)).toEqual(everythingIn(root));
  put({ 'd/a.txt': '$Id$\n' });
  expect(await snapshots.diff(base, await snapshots.take())).toContain('-$Id$\r\n+$Id$\n');
  expect(await snapshots.read(base, 'd/a.txt')).toEqual(Buffer.from('$Id$\r\n'));
  for (const path of ['d', 'd/', 'missing']) expect(await snapshots.read(base, path)).toBeUndefined();
});

test("the user's repository is neither touched nor relied on", async () => {
  const { snapshots, root, at, put } = projectWith({ a: 'committed' });
  commitAll(root);
  put({ '.git/index.lock': '' });
  const before = everythingIn(at('.git'));
  const base = await snapshots.take();
  expect(everythingIn(at('.git'))).toEqual(before);
  rmSync(at('.git'), { recursive: true });
  expect(await snapshots.read(base, 'a')).toEqual(Buffer.from('committed'));
});

test("the user's git configuration and variables have no effect, but for their ignore rules", async () => {
  const files = { 'a.txt': 'one\r\n', 'b.log': '' };
  const plain = await projectWith(files).snapshots.take();
  const home = folderWith({ ignore: '*.log', '.gitconfig': 'not a config file' });
  const variables = { HOME: home, XDG_CONFIG_HOME: join(home, '.config'), GIT_CONFIG_GLOBAL: join(home, '.gitconfig') };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  for (const name of ['GIT_DIR', 'GIT_INDEX_FILE', 'GIT_OBJECT_DIRECTORY']) vi.stubEnv(name, join(home, 'stray'));
  vi.stubEnv('GIT_CONFIG_PARAMETERS', `'core.excludesFile=${join(home, 'ignore')}'`);
  expect(await projectWith(files).snapshots.take()).toBe(plain);
  expect(readdirSync(home)).not.toContain('stray');

  writeFileSync(join(home, '.gitconfig'), '[core]\nexcludesFile = ~/ignore\nautocrlf = true\n');
  const { snapshots, place } = projectWith(files);
  expect(await snapshots.list(await snapshots.take())).toEqual(['a.txt']);
  expect(await search(place, {}, new AbortController().signal)).toBe('a.txt');
});

test.each(['the same run', 'the next run'])(
  'a same-size rewrite with its mtime restored is seen by %s',
  async (who) => {
    const { snapshots, place, put, at } = projectWith();
    for (const content of ['one', 'two', 'six', 'ten']) {
      put({ a: content });
      utimesSync(at('a'), 1e9, 1e9);
      const run = who === 'the same run' ? snapshots : nextRun(place, content);
      expect(String(await run.read(await run.take(), 'a'))).toBe(content);
    }
  },
);

test('a file and a folder can swap, and nothing behind a linked folder is stored', async () => {
  const { snapshots, put, at } = projectWith({ a: '', 'b/c': '', 'd/e': '' });
  await snapshots.take();
  for (const path of ['a', 'b', 'd']) rmSync(at(path), { recursive: true });
  put({ 'a/x': '', b: '' });
  symlinkSync(folderWith({ e: 'outside' }), at('d'));
  expect(await snapshots.list(await snapshots.take())).toEqual(['a/x', 'b', 'd']);
});

test('stale locks and a lost index do not stop the next snapshot', async () => {
  const { snapshots, place, runDir, put } = projectWith({ a: '' });
  await snapshots.take();
  const folder = join(runDir, 'snapshots');
  const index = () =>
    join(folder, readdirSync(folder).find((name) => name.startsWith('index-') && !name.endsWith('.lock')) ?? '');
  writeFileSync(`${index()}.lock`, '');
  writeFiles(projectStore(place), { 'snapshots.git/index.lock': '' });
  put({ b: '' });
  expect(await snapshots.list(await snapshots.take())).toEqual(['a', 'b']);
  rmSync(index());
  put({ c: '' });
  expect(await snapshots.list(await snapshots.take())).toEqual(['a', 'b', 'c']);
});

test('a project that has gone is named', async () => {
  const { snapshots, root } = projectWith();
  rmSync(root, { recursive: true });
  await expect(snapshots.take()).rejects.toThrow(`${root} is gone`);
});

test('calls and runs at the same time agree', async () => {
  const { snapshots, place } = projectWith({ a: '1', 'b/c': '2' });
  const runs = [snapshots, snapshots, nextRun(place, 'b'), nextRun(place, 'c'), nextRun(place, 'c')];
  expect(new Set(await Promise.all(runs.map((run) => run.take()))).size).toBe(1);
});

test('files that are set aside stay out until a tool writes one, and only in that run', async () => {
  const { snapshots, place, put, write } = projectWith({ a: '' });
  const base = await snapshots.take();
  put({ 'report.xml': '1', 'coverage/b': '1' });
  await snapshots.take();
  await snapshots.setAside(['report.xml', 'coverage/b']);
  expect(await snapshots.take()).toBe(base);
  put({ 'report.xml': '2' });
  await write('coverage/b', '1');
  expect(await snapshots.list(await snapshots.take())).toEqual(['a', 'coverage/b']);
  expect(await snapshots.list(await nextRun(place).take())).toEqual(['a', 'coverage/b', 'report.xml']);
});

test('modifiedSince is not fooled by an old mtime', async () => {
  const { snapshots, put, at } = projectWith({ old: '', touched: '' });
  const since = statSync(at('touched')).ctimeMs;
  await setTimeout(20);
  put({ touched: 'x' });
  utimesSync(at('touched'), 1e9, 1e9);
  await snapshots.take();
  expect(await snapshots.modifiedSince(since)).toEqual(['touched']);
});

test('pruning frees what only deleted runs needed, and their trees are then refused', async () => {
  const { snapshots, place, runDir, put } = projectWith({ a: 'kept' });
  const kept = await snapshots.take();
  put({ a: 'dropped' });
  const dropped = await nextRun(place).take();
  rmSync(join(place.home, 'runs', 'next'), { recursive: true });
  await pruneSnapshots(projectStore(place), [runDir]);
  expect(await snapshots.list(dropped)).toEqual(['a']);
  const objects = join(projectStore(place), 'snapshots.git', 'objects');
  for (const name of readdirSync(objects, { recursive: true })) utimesSync(join(objects, name), 1e9, 1e9);
  await pruneSnapshots(projectStore(place), [runDir]);
  expect(String(await snapshots.read(kept, 'a'))).toBe('kept');
  for (const from of [kept, dropped, '--help']) await expect(snapshots.changes(from, dropped)).rejects.toThrow(Refusal);
  expect(await nextRun(place, 'later').take()).toBe(dropped);
  expect(git(objects, '--git-dir=..', 'fsck', '--no-dangling')).toBe('');
});
