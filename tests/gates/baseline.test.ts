import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openLedger } from '../../src/workspace/history/ledger.ts';
import { writeFiles } from '../support/folders.ts';
import { adds, broken, mark, mended, projectWith } from './runs.ts';

const files = { 'add.test.js': adds, ...broken };
const checks = { test: `${mark('test')}; node --test` };
const noBaseline = 'There is no baseline, so every failure counts as new.';

test('is remembered across runs, with its log, and so are the results of a change that passed', async () => {
  const project = projectWith(files);
  await (await project.start({ checks })).baseline();
  const second = await project.start({ checks });
  const [result] = (await second.baseline()).checks;
  expect(result.failures).toMatchObject([{ name: 'adds', age: 'old' }]);
  expect(existsSync(join(second.setup.runDir, 'logs', result.log))).toBe(true);
  expect(project.marks()).toHaveLength(1);

  project.write(mended);
  await second.judge();
  expect((await (await project.start({ checks })).baseline()).checks).toMatchObject([{ outcome: 'passed' }]);
  expect(project.marks()).toHaveLength(2);
});

test.each([
  ['a command', () => ({ checks: { test: `${checks.test} add.test.js` } })],
  ['the environment', () => ({ env: { MODE: 'other' } })],
  ['what is installed', (project) => project.write({ 'node_modules/.package-lock.json': '{}' })],
])('is taken again after a change to %s', async (_, change) => {
  const project = projectWith(files);
  await (await project.start({ checks })).baseline();
  await (await project.start({ checks, ...change(project) })).baseline();
  expect(project.marks()).toHaveLength(2);
});

test('does not remember that a tool was missing', async () => {
  const project = projectWith(files);
  const settings = {
    checks: { test: 'true && late-tool' },
    env: { PATH: project.outside + delimiter + process.env.PATH },
  };
  expect((await (await project.start(settings)).baseline()).checks).toMatchObject([{ outcome: 'could_not_run' }]);
  writeFiles(project.outside, { 'late-tool': '#!/bin/sh\n' });
  chmodSync(join(project.outside, 'late-tool'), 0o755);
  expect((await (await project.start(settings)).baseline()).checks).toMatchObject([{ outcome: 'passed' }]);
});

test('is not taken on files that have already changed', async () => {
  const project = projectWith({ ...files, ...mended });
  const run = await project.start({ checks });
  const { base } = run.setup;
  project.write(broken);
  expect(await run.baseline()).toMatchObject({ tree: expect.not.stringMatching(base), checks: [] });
  expect(await run.judge()).toMatchObject({ verdict: 'failed', notes: expect.arrayContaining([noBaseline]) });
});

const held = {
  test: `mkdir -p dist; touch dist/a.js; ${mark('test')}; until [ -e "$OUTSIDE/go" ]; do sleep 0.05; done; node --test`,
};
const begun = (project) => vi.waitFor(() => expect(project.marks()).not.toEqual([]), { timeout: 60_000 });

test('is void if an edit overlapped it', async () => {
  const project = projectWith({ ...files, ...mended });
  const run = await project.start({ checks: held });
  const { base, place, runDir } = run.setup;
  const taking = run.baseline();
  await begun(project);
  await openLedger(place, runDir).apply([{ path: 'add.js', content: Buffer.from(broken['add.js']) }]);
  writeFiles(project.outside, { go: '' });
  expect(await taking).toMatchObject({ tree: expect.not.stringMatching(base), checks: [] });
  expect((await run.judge()).verdict).toBe('failed');
});

test('once aborted leaves no baseline, and its build output is no change', async () => {
  const project = projectWith({ ...files, ...mended });
  const run = await project.start({ checks: held });
  const stop = new AbortController();
  const taking = run.baseline(stop.signal);
  await begun(project);
  stop.abort(new Error('enough'));
  await expect(taking).rejects.toThrow('enough');
  writeFiles(project.outside, { go: '' });
  expect(await run.judge()).toMatchObject({
    reasons: ['Nothing changed.'],
    notes: expect.arrayContaining([noBaseline]),
  });
});
