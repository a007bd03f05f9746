import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/refusal.ts';
import { planDelete, planWrite } from '../../src/workspace/files/edits.ts';
import { openLedger } from '../../src/workspace/history/ledger.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { redoRun, undoRun } from '../../src/workspace/history/undo.ts';
import { folderWith } from '../support/folders.ts';
import { commitAll, everythingIn, git, projectWith } from './project.ts';

async function runOn(files, prepare = (_project) => {}) {
  const project = projectWith(files);
  prepare(project);
  const { place, runDir, root, ledger } = project;
  const base = await project.snapshots.take();
  return {
    ...project,
    original: everythingIn(root),
    now: () => everythingIn(root),
    command: (change) => ledger.during([], async () => change()),
    remove: (path) => ledger.apply([planDelete(place, path)]),
    undo: (options = {}) => undoRun(place, runDir, { base, ...options }),
    redo: (options = {}) => redoRun(place, runDir, options),
  };
}

test("a tool's changes are undone byte for byte, ignored files and new folders too", async () => {
  const files = { '.gitignore': 'out', a: Buffer.from('\xff\r\none', 'latin1'), 'out/b': 'built', private: 'mine' };
  const run = await runOn(files, ({ at }) => {
    chmodSync(at('private'), 0o600);
    symlinkSync('a', at('link'));
    mkdirSync(at('vacant'));
  });
  await run.edit('a', 'one', 'two');
  await run.edit('a', 'two', 'three');
  for (const path of ['out/b', 'new/deep/c', 'vacant/d']) await run.write(path, 'text');
  for (const path of ['private', 'link']) await run.remove(path);
  const changed = run.now();
  const result = { restored: ['a', 'link', 'new/deep/c', 'out/b', 'private', 'vacant/d'], others: [] };
  expect([await run.undo({ dryRun: true }), run.now()]).toEqual([result, changed]);
  expect([await run.undo(), run.now()]).toEqual([result, run.original]);
  expect(await run.undo()).toEqual({ restored: [], others: [] });
  expect([await run.redo({ dryRun: true }), run.now()]).toEqual([result, run.original]);
  expect([await run.redo(), run.now()]).toEqual([result, changed]);
  await expect(run.redo()).rejects.toThrow(/no undo to reverse/);
  expect([await run.undo(), run.now()]).toEqual([result, run.original]);
});

test("a command's changes are undone, with modes, links, and files that became folders", async () => {
  const run = await runOn({ private: 'mine', run: '', a: 'file', 'b/c': 'below' }, ({ at }) => {
    chmodSync(at('private'), 0o600);
    symlinkSync('run', at('link'));
    mkdirSync(at('vacant'));
  });
  await run.command(() => {
    for (const path of ['private', 'a', 'b', 'link']) rmSync(run.at(path), { recursive: true });
    run.put({ 'a/deep/x': '', b: 'file', link: 'file', 'vacant/y': '', 'made/z': '' });
    chmodSync(run.at('run'), 0o700);
  });
  const changed = run.now();
  await run.undo();
  expect(run.now()).toEqual(run.original);
  await run.redo();
  expect(run.now()).toEqual(changed);
});

test('a folder that the run made and emptied is removed', async () => {
  const run = await runOn({ a: '' });
  await run.write('scratch/b', '');
  await run.remove('scratch/b');
  expect([await run.undo(), run.now()]).toEqual([{ restored: [], others: [] }, run.original]);
});

test('emptying .gitignore does not hand .env to undo', async () => {
  const run = await runOn({ '.gitignore': '.env\n', '.env': 'A=1' });
  await run.command(() => run.put({ '.gitignore': '' }));
  expect(await run.undo({ all: true })).toEqual({ restored: ['.gitignore'], others: [] });
  expect(run.now()).toEqual(run.original);
});

test("the user's commit, index and files stay, and their changes are listed", async () => {
  const run = await runOn({ a: 'one', b: 'one', c: 'one' }, ({ root }) => commitAll(root));
  run.put({ c: 'one theirs' });
  for (const path of ['a', 'c']) await run.edit(path, 'one', 'two');
  await run.write('new/ours', '');
  run.put({ b: 'theirs', 'new/theirs': '' });
  commitAll(run.root);
  git(run.root, 'rm', '--cached', 'b');
  const repository = everythingIn(run.at('.git'));
  expect(await run.undo()).toEqual({ restored: ['a', 'c', 'new/ours'], others: ['b', 'c', 'new/theirs'] });
  expect(['a', 'b', 'c', 'new/theirs'].map(run.text)).toEqual(['one', 'theirs', 'one theirs', '']);
  expect(everythingIn(run.at('.git'))).toEqual(repository);
});

test.each([
  ['edited afterwards', (run) => run.put({ 'src/a': 'theirs' })],
  ['deleted afterwards', (run) => rmSync(run.at('src/a'))],
  [
    "edited between two of the run's edits",
    (run) => run.put({ 'src/a': 'two theirs' }) ?? run.edit('src/a', 'two', '3'),
  ],
  ['edited before a command', (run) => run.put({ 'src/a': 'theirs' }) ?? run.command(() => run.put({ 'src/a': '3' }))],
])('a file %s is a conflict that changes nothing, until all is asked for', async (_, interfere) => {
  const run = await runOn({ 'src/a': 'one', b: 'one' });
  for (const path of ['src/a', 'b']) await run.edit(path, 'one', 'two');
  await interfere(run);
  run.put({ 'notes/theirs': '' });
  const changed = run.now();
  for (const dryRun of [true, false]) await expect(run.undo({ dryRun })).rejects.toThrow('else changed src/a.');
  expect(run.now()).toEqual(changed);
  expect(await run.undo({ all: true })).toEqual({ restored: ['b', 'notes/theirs', 'src/a'], others: [] });
  expect(run.now()).toEqual(run.original);
  await run.redo();
  expect(run.now()).toEqual(changed);
});

test('a file that the user already put back is no conflict', async () => {
  const run = await runOn({ a: 'one', b: 'one' });
  for (const path of ['a', 'b']) await run.edit(path, 'one', 'two');
  run.put({ a: 'one', b: 'one' });
  await run.edit('b', 'one', 'three');
  expect([await run.undo(), run.now()]).toEqual([{ restored: ['b'], others: [] }, run.original]);
});

test("nothing is restored through a new link, or over the user's folder", async () => {
  const run = await runOn({ 'src/a': 'one', b: 'one' });
  const outside = folderWith();
  for (const path of ['src/a', 'b']) await run.remove(path);
  renameSync(run.at('src'), run.at('moved'));
  symlinkSync(outside, run.at('src'));
  run.put({ 'b/theirs': '' });
  await expect(run.undo()).rejects.toThrow('else changed b/theirs, src.');
  await run.undo({ all: true });
  expect([run.text('src/a'), run.text('b'), everythingIn(outside)]).toEqual(['one', 'one', {}]);
});

test('redo does not overwrite work done since the undo', async () => {
  const run = await runOn({ a: 'one' });
  await run.edit('a', 'one', 'two');
  await run.undo();
  run.put({ a: 'theirs' });
  await expect(run.redo()).rejects.toThrow('else changed a.');
  expect(run.text('a')).toBe('theirs');
});

test('an edit made while a command runs is undone with it', async () => {
  const run = await runOn({ a: 'one' });
  await run.command(async () => {
    run.put({ a: 'two' });
    await run.edit('a', 'two', 'three');
    run.put({ a: 'four' });
  });
  await run.undo();
  expect(run.now()).toEqual(run.original);
});

test('undo restores the tree, and redo the run, after any edits and commands', async () => {
  const path = fc.constantFrom('a', 'b', 'a/c', 'd/e', 'd/f/g', 'd/f');
  const action = fc.record({
    path,
    kind: fc.constantFrom('write', 'delete', 'shell write', 'shell delete', 'shell link', 'shell chmod'),
    content: fc.constantFrom('', 'one', 'two\r\n', '\0é'),
  });
  let undone = 0;
  const restores = fc.asyncProperty(fc.array(action, { minLength: 2, maxLength: 8 }), async (actions) => {
    const run = await runOn({ a: 'one', 'd/e': 'two\r\n' }, ({ at }) => chmodSync(at('d/e'), 0o600));
    for (const { path, kind, content } of actions) {
      const act = {
        write: () => run.write(path, content),
        delete: () => run.remove(path),
        'shell write': () => run.command(() => run.put({ [path]: content })),
        'shell delete': () => run.command(() => rmSync(run.at(path.split('/')[0]), { recursive: true })),
        'shell link': () => run.command(() => symlinkSync('missing', run.at(path))),
        'shell chmod': () => run.command(() => chmodSync(run.at(path), 0o750)),
      };
      // An action that makes no sense on the tree at hand fails as it would in a real run. No other error will do.
      const isSenseless = (error) => error instanceof Refusal || /^E(NOENT|NOTDIR|ISDIR|EXIST)$/.test(error.code);
      await (async () => act[kind]())().catch((error) => expect(isSenseless(error), error.stack).toBe(true));
    }
    const files = () => Object.entries(run.now()).filter(([, entry]) => entry !== 'folder');
    const changed = files();
    const { restored } = await run.undo();
    expect(run.now()).toEqual(run.original);
    if (restored.length > 0) await run.redo();
    undone += restored.length;
    expect(files()).toEqual(changed);
  });
  await fc.assert(restores, { seed: 1, numRuns: 12 });
  expect(undone).toBeGreaterThan(12);
});

test('a run in another checkout of a project shares its snapshots, and edits and undoes only its own files', async () => {
  const own = await runOn({ a: 'one' });
  const [place, runDir] = [{ ...own.place, root: folderWith({ a: 'one' }) }, `${own.runDir}-other`];
  const snapshots = openSnapshots(place, runDir);
  const base = await snapshots.take();
  await own.write('a', 'own');
  await openLedger(place, runDir).apply([planWrite(place, 'a', 'other')]);
  expect(await own.snapshots.diff(await own.snapshots.take(), await snapshots.take())).toMatch(/-own[\s\S]*\+other/);
  await undoRun(place, runDir, { base });
  expect([own.text('a'), everythingIn(place.root).a]).toEqual(['own', expect.stringContaining('one')]);
});

test("a database's old journal is not put back beside a database that has moved on", async () => {
  const run = await runOn({ '.gitignore': '*.db*', 'a.db': 'old', 'a.db-wal': 'journal' });
  await run.ledger.during(null, async () => rmSync(run.at('a.db-wal')) ?? run.put({ 'a.db': 'newer' }));
  expect(await run.undo()).toEqual({ restored: [], others: ['a.db', 'a.db-wal'] });
  expect([(await run.undo({ all: true })).restored, run.now()]).toEqual([['a.db', 'a.db-wal'], run.original]);
});

test('with all, an ignored file that somebody else moved into sight goes back, and is not deleted', async () => {
  const run = await runOn({ '.gitignore': '/server/dev.db', 'server/dev.db': 'rows' });
  await run.ledger.during(null, async () => {});
  renameSync(run.at('server'), run.at('backend'));
  await run.undo({ all: true });
  expect(run.now()).toEqual(run.original);
});
