import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { undoRun } from '../../src/workspace/history/undo.ts';
import { bundled } from '../support/bundled.ts';
import { everythingIn, projectWith } from './project.ts';

function runWriter({ place, runDir }, options, limit = 'true') {
  const writer = bundled(new URL('doomed-writer.ts', import.meta.url));
  const args = [process.execPath, writer, JSON.stringify({ place, runDir, ...options })];
  return spawnSync('sh', ['-c', `${limit}; exec "$@"`, 'sh', ...args], { encoding: 'utf8' });
}

const temporariesIn = (folder) => readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.tmp'));

test('an edit keeps the mode of a script and the link that led to it', async () => {
  const { root, at, edit, ledger } = projectWith({ run: 'one' });
  chmodSync(at('run'), 0o755);
  symlinkSync('run', at('link'));
  await edit('link', 'one', 'two');
  expect(everythingIn(root)).toEqual({ link: 'link to run', run: '100755 two' });
  expect(ledger.touched()).toEqual(['run']);
});

test('two edits to one file at once both land', async () => {
  const { edit, text } = projectWith({ a: 'one two' });
  await Promise.all([edit('a', 'one', '1'), edit('a', 'two', '2')]);
  expect(text('a')).toBe('1 2');
});

test('when one write fails, those before it are taken back', async () => {
  const { root, ledger } = projectWith({ a: 'old', b: 'old' });
  const before = everythingIn(root);
  const content = Buffer.from('new');
  const writes = ['a', 'new/c', 'new/c/d'].map((path) => ({ path, content }));
  await expect(ledger.apply([{ path: 'b', content: null }, ...writes])).rejects.toThrow(/none was changed/);
  expect([everythingIn(root), ledger.touched()]).toEqual([before, []]);
});

test("a command's changes are the run's, even if it throws", async () => {
  const { ledger, put } = projectWith({ a: '' });
  put({ earlier: '' });
  const failing = ledger.during([], async () => {
    put({ a: 'changed', b: '' });
    throw new Error('Failed');
  });
  await expect(failing).rejects.toThrow('Failed');
  put({ later: '' });
  expect(await ledger.during([], async () => 7)).toBe(7);
  expect(ledger.touched()).toEqual(['a', 'b']);
});

test('SIGKILL at any step leaves all the writes or none, and no temporary file', async () => {
  const old = { a: 'old a', b: 'old b' };
  const files = { a: 'new a', b: null, 'deep/c': 'new c' };
  const [none, all] = [old, { a: 'new a', 'deep/c': 'new c' }].map((each) => everythingIn(projectWith(each).root));
  const outcomes = new Set();
  for (let killAt = 1, killed = true; killed; killAt++) {
    const project = projectWith(old);
    const { root, place, runDir, ledger } = project;
    killed = runWriter(project, { files, killAt }).signal === 'SIGKILL';
    await ledger.recover();
    const made = ledger.touched().length > 0;
    expect(everythingIn(root)).toEqual(made ? all : none);
    expect(temporariesIn(place.home)).toEqual([]);
    if (killed) outcomes.add(made);
    await project.write('a', 'newer a');
    await undoRun(place, runDir, { base: await project.snapshots.take() });
    expect(everythingIn(root)).toEqual(none);
  }
  expect(outcomes).toEqual(new Set([false, true]));
});

test.each([
  ['the new content', 'small', 'x'.repeat(9000)],
  ['the old content', 'x'.repeat(9000), 'small'],
])('with no room for %s nothing changes, and the next write works', async (_, old, content) => {
  const project = projectWith({ a: 'old', b: old });
  const { root, place, runDir } = project;
  const before = everythingIn(root);
  const { stdout } = runWriter(project, { files: { a: 'new', 'deep/c': '', b: content } }, 'ulimit -f 4');
  expect(stdout).toMatch(/^Refusal: .*none was changed/);
  expect([everythingIn(root), temporariesIn(place.home)]).toEqual([before, []]);
  await project.write('b', content);
  await undoRun(place, runDir, { base: await project.snapshots.take() });
  expect(everythingIn(root)).toEqual(before);
});

test("what a command wrote before the server died is the run's", async () => {
  const project = projectWith({ a: 'old' });
  expect(runWriter(project, { files: { a: 'new' }, asCommand: true }).signal).toBe('SIGKILL');
  await project.ledger.recover();
  expect(project.ledger.touched()).toEqual(['a']);
});

test('what the user wrote long after the server died is not', async () => {
  const project = projectWith({ a: 'old' });
  runWriter(project, { files: {}, asCommand: true });
  const folder = join(project.runDir, 'ledger');
  const heartbeat = readdirSync(folder).find((name) => name.endsWith('.alive'));
  utimesSync(join(folder, heartbeat), 1e9, 1e9);
  project.put({ a: "the user's" });
  await project.ledger.recover();
  expect(project.ledger.touched()).toEqual([]);
});
