import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withLock } from '../../src/store/locks.ts';
import { writeFiles } from '../support/folders.ts';
import { contentOf, environment, rightFix } from '../support/server.ts';
import { age, barrier, editing, eventually, opened, runFile } from './situations.ts';

const isFixed = (project) => contentOf(project, rightFix.path).includes(rightFix.new_text);

async function verified(files, options) {
  const place = await editing(files, options);
  await place.run.edit('implementation', rightFix);
  return { ...place, undo: (args) => place.server.call('undo', { run: place.run.id, ...args }) };
}

test('dry_run only looks, undo reverts, a second undo finds nothing, and redo brings the ending back', async () => {
  const { project, server, run, undo } = await verified();
  expect(await server.refusal('undo', { run: run.id, redo: true })).toContain('nothing to redo');
  expect(await undo({ dry_run: true })).toMatchObject({ status: 'verified', would_restore: ['src/bill.js'] });
  expect(isFixed(project)).toBe(true);
  expect(await undo()).toMatchObject({ status: 'cancelled', restored: ['src/bill.js'] });
  expect(isFixed(project)).toBe(false);
  expect(await undo()).toMatchObject({ status: 'cancelled', restored: [] });
  expect(await undo({ redo: true })).toMatchObject({ status: 'verified', restored: ['src/bill.js'] });
  expect(isFixed(project)).toBe(true);
});

test("others' changes are listed and kept until `all`, and the run is verified only once both undos are reversed", async () => {
  const { project, undo } = await verified();
  writeFiles(project, { 'mine.txt': 'my work' });
  expect(await undo()).toMatchObject({ restored: ['src/bill.js'], changed_by_others: ['mine.txt'] });
  expect(await undo({ all: true })).toMatchObject({ restored: ['mine.txt'] });
  expect(existsSync(join(project, 'mine.txt'))).toBe(false);
  expect(await undo({ redo: true })).toMatchObject({ status: 'cancelled', restored: ['mine.txt'] });
  expect(contentOf(project, 'mine.txt')).toBe('my work');
  expect(await undo({ redo: true })).toMatchObject({ status: 'verified', restored: ['src/bill.js'] });
});

test('a conflict is named, and changes neither a file nor the live run', async () => {
  const { project, server, run, act } = await editing();
  await act('edit_file', rightFix);
  await act('write_file', { path: 'new.txt', content: "the run's" });
  writeFiles(project, { 'new.txt': 'mine now' });
  expect(await server.refusal('undo', { run: run.id })).toMatch(/Nothing was undone.*new\.txt/);
  expect([isFixed(project), contentOf(project, 'new.txt')]).toEqual([true, 'mine now']);
  expect((await run.status()).status).toBe('running');
});

test("shell edits are undone, and the user's commit, index and edits stay", async () => {
  const { project, server, home } = await opened({ 'doomed.txt': 'keep me', 'wip.txt': 'one' });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: project, env: environment(home) }).toString();
  git('init', '-q', '-b', 'main');
  git('add', '.');
  git('commit', '-qm', 'First');
  writeFiles(project, { 'doomed.txt': 'never committed' });
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.call('implementation', 'run_command', { command: 'rm doomed.txt; mkdir made; echo x > made/by-shell' });
  writeFiles(project, { 'wip.txt': 'two', 'staged.txt': 'staged' });
  git('commit', '-qm', 'Mine', 'wip.txt');
  git('add', 'staged.txt');
  const [head, index] = [git('rev-parse', 'HEAD'), readFileSync(join(project, '.git/index'))];

  expect(await run.read('diff')).toContain('made/by-shell');
  expect(await server.call('undo', { run: run.id })).toMatchObject({
    restored: ['doomed.txt', 'made/by-shell'],
    changed_by_others: ['staged.txt', 'wip.txt'],
  });
  expect([git('rev-parse', 'HEAD'), readFileSync(join(project, '.git/index'))]).toEqual([head, index]);
  expect(git('status', '--porcelain')).toBe(' M doomed.txt\nA  staged.txt\n');
  expect(contentOf(project, 'doomed.txt')).toBe('never committed');
});

test('undo from another window stops a command, and reverts what it had written', async () => {
  const { project, run, another } = await editing();
  const [other, wait] = [await another(), barrier()];
  const stopped = run.refusal('implementation', 'run_command', { command: `echo x > half.txt; ${wait.command}` });
  await wait.reached();
  expect(await other.refusal('undo', { run: run.id, dry_run: true })).toContain('middle of a command');
  expect(await other.call('undo', { run: run.id })).toMatchObject({ status: 'cancelled', restored: ['half.txt'] });
  expect(await stopped).toContain('cancelled');
  expect(existsSync(join(project, 'half.txt'))).toBe(false);
});

test('undo leaves a tree alone while another run holds it, unless that one is idle', async () => {
  const { project, server, home, run, undo } = await verified();
  const holder = await server.start('orchestrate');
  expect(await server.refusal('undo', { run: run.id })).toContain(`Run ${holder.id} (running`);
  expect(await undo({ dry_run: true })).toMatchObject({ would_restore: ['src/bill.js'] });
  expect(isFixed(project)).toBe(true);
  await eventually(async () => JSON.parse(await holder.read()).state.metadata.base).toBeDefined();
  age(home, holder.id, 11);
  expect(await undo()).toMatchObject({ restored: ['src/bill.js'] });
  expect((await holder.status()).status).toBe('paused');
});

test('no run starts in a tree that is being undone', async () => {
  const { server, home, run, undo } = await verified();
  await server.call('cancel', { run: (await server.start('orchestrate')).id });
  let undoing;
  await withLock(join(home, 'runs', run.id), 'gate', async () => {
    undoing = undo();
    await eventually(() => existsSync(join(home, 'holds', run.id))).toBe(true);
    expect(await server.refusal('orchestrate', { task: 'Next' })).toContain(`Run ${run.id} is being undone`);
  });
  await undoing;
  await server.start('orchestrate');
});

test('an undo whose process died before recording it is recorded by the next call, and can be reversed', async () => {
  const { project, server, home, run, undo, another } = await verified({}, { ownProcess: true });
  const before = readFileSync(runFile(home, run.id));
  await undo();
  await server.kill();
  writeFileSync(runFile(home, run.id), before);
  writeFileSync(runFile(home, run.id, 'turn.lock.999999999-1'), '');

  const next = await another();
  expect((await next.attach(run.id).status()).status).toBe('cancelled');
  expect((await next.call('undo', { run: run.id, redo: true })).status).toBe('verified');
  expect(isFixed(project)).toBe(true);
});
