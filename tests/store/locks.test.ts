import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { withLock } from '../../src/store/locks.ts';
import { isAlive, thisProcess } from '../../src/workspace/files/owners.ts';
import { folderWith } from '../support/folders.ts';

/** Another process, once it holds the lock `turn`. */
async function holderOf(folder) {
  const script = `const { withLock } = await import('${new URL('../../src/store/locks.ts', import.meta.url)}');
    await withLock(process.argv[1], 'turn', () => new Promise(() => { console.log('held'); process.stdin.resume(); }));`;
  const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script, folder], { env: {} });
  onTestFinished(() => child.kill());
  await once(child.stdout, 'data');
  return child;
}

test('callers in one process go in turn, past one that fails and one that stops waiting', async () => {
  const [folder, events, impatient] = [folderWith(), [], new AbortController()];
  const work = (name) => async () => {
    events.push(`${name} in`);
    await sleep(5);
    events.push(`${name} out`);
    if (name === 'a') throw new Error('a failed');
  };
  const calls = ['a', 'b', 'c'].map((name) =>
    withLock(folder, 'turn', work(name), name === 'b' ? impatient.signal : undefined),
  );
  impatient.abort();
  expect((await Promise.allSettled(calls)).map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled']);
  expect(events).toEqual(['a in', 'a out', 'c in', 'c out']);
  expect(readdirSync(folder)).toEqual([]);
});

test('a living holder keeps others out of that lock alone', async () => {
  const folder = folderWith();
  await holderOf(folder);
  await expect(withLock(folder, 'turn', () => 'got it', AbortSignal.timeout(200))).rejects.toThrow(/timeout/);
  expect(await withLock(folder, 'gate', () => 'got it')).toBe('got it');
});

test('after a holder dies, each caller mends until one has succeeded', async () => {
  const [folder, events] = [folderWith(), []];
  const holder = await holderOf(folder);
  const enter = (mend) => withLock(folder, 'turn', () => events.push('work'), undefined, mend);
  const first = enter(() => Promise.reject(new Error('disk full')));
  holder.kill('SIGKILL');
  await expect(first).rejects.toThrow('disk full');
  for (const _ of [1, 2]) await enter(async () => events.push('mend'));
  expect(events).toEqual(['mend', 'work', 'work']);
  expect(readdirSync(folder)).toEqual([]);
});

test('an earlier process with the same id is not taken for a living one', () => {
  expect([thisProcess, `${process.pid}-1`, 'nonsense'].map(isAlive)).toEqual([true, false, false]);
});
