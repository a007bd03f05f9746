import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { markStart } from '../../src/gates/unversioned.ts';
import { openLedger } from '../../src/workspace/history/ledger.ts';
import { writeFiles } from '../support/folders.ts';
import { adds, broken, mark, mended, projectWith, reworded, testOf } from './runs.ts';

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

test('is taken in a copy if the files have already changed, without the ignored ones that changed', async () => {
  const project = projectWith({ ...files, ...mended, '.gitignore': '*.local\n', 'old.local': '' });
  const run = await project.start({ checks: { test: `[ -e old.local ] && [ ! -e new.local ] && node --test` } });
  const { base, runDir } = run.setup;
  await markStart(runDir);
  // The file system's clock moves in ticks.
  await sleep(20);
  project.write({ ...broken, 'new.local': '' });
  expect(await run.baseline()).toMatchObject({ tree: base, checks: [{ outcome: 'passed', in_copy: true }] });
  expect(await run.judge()).toMatchObject({ verdict: 'failed', notes: expect.not.arrayContaining([noBaseline]) });
});

describe('in a copy', () => {
  const inProject = '[ "$PWD" = "$PROJECT" ]';
  async function judged(project, changes, settings) {
    const run = await project.start(settings);
    project.write(changes);
    expect((await run.baseline()).checks).toContainEqual(expect.objectContaining({ outcome: 'failed', in_copy: true }));
    return run.judge();
  }

  test('a test that fails only for being there is not taken for fixed, and one that was fixed is', async () => {
    const homesick = testOf('homesick', "require('assert').equal(process.cwd(), process.env.PROJECT)");
    const red = projectWith({ ...files, 'home.test.js': homesick });
    expect(await judged(red, mended, { checks })).toMatchObject({ verdict: 'passed', fixed: ['adds'] });
    const green = projectWith({ ...files, ...mended, 'home.test.js': homesick });
    expect(await judged(green, reworded, { checks })).toMatchObject({ verdict: 'unproven', fixed: [] });
  });

  test('nor is such a linter taken for mended', async () => {
    const settings = { task: 'Fix the lint errors', checks: { lint: inProject } };
    expect((await judged(projectWith(mended), reworded, settings)).verdict).toBe('unproven');
    const honest = { ...settings, checks: { lint: "grep -q 'b + a' add.js" } };
    expect((await judged(projectWith(mended), reworded, honest)).shown_by).toEqual(['lint']);
  });
});

const held = {
  test: `mkdir -p dist; touch dist/a.js; ${mark('test')}; until [ -e "$OUTSIDE/go" ]; do sleep 0.05; done; node --test`,
};
const begun = (project) => vi.waitFor(() => expect(project.marks()).not.toEqual([]), { timeout: 60_000 });

test('is taken again in a copy of the first files if an edit overlapped it', async () => {
  const project = projectWith({ ...files, ...mended });
  const run = await project.start({ checks: held });
  const { base, place, runDir } = run.setup;
  const taking = run.baseline();
  await begun(project);
  await openLedger(place, runDir).apply([{ path: 'add.js', content: Buffer.from(broken['add.js']) }]);
  writeFiles(project.outside, { go: '' });
  expect(await taking).toMatchObject({ tree: base, checks: [{ outcome: 'passed', in_copy: true }] });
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
