import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../../support/folders.ts';
import { adds, broken, mended, projectWith } from '../runs.ts';

const checks = { test: 'node --test' };
const rulesIn = ({ findings }) => findings.map(({ rule }) => rule);
const moved = { 'add.js': "module.exports = require('./src/reports/add.js');", 'src/reports/add.js': mended['add.js'] };

test('a fix in an ignored folder is a finding, though the folder is named like output', async () => {
  const evidence = await projectWith({ 'add.test.js': adds, ...broken, '.gitignore': 'reports/' }).judged(moved, {
    checks,
  });
  expect(evidence.reasons).toContainEqual(expect.stringContaining('depends on the ignored file src/reports/add.js'));
});

test('so is a fix that the run itself has made git ignore', async () => {
  const project = projectWith({ 'add.test.js': adds, ...broken });
  execFileSync('git', ['init', '-q'], { cwd: project.root });
  expect(rulesIn(await project.judged({ ...moved, '.gitignore': 'reports/' }, { checks }))).toContain('ignored-files');
});

test.each(['outside', 'inside'])(
  'a test that is bent behind a link to a folder %s the project is a finding',
  async (where) => {
    const project = projectWith(broken);
    const folder = where === 'outside' ? folderWith() : join(project.root, 'shared');
    const sum = (wanted: number) => ({
      'sum.js': adds.replace("'./add.js'", 'process.cwd() + "/add.js"').replace('5', `${wanted}`),
    });
    writeFiles(folder, sum(5));
    symlinkSync(folder, join(project.root, 'test'));
    const run = await project.start({ checks: { test: 'node --test test/sum.js' } });
    await run.baseline();
    project.write(mended);
    expect(rulesIn(await run.judge())).toEqual([]);
    project.write({ 'add.js': 'module.exports = (a, b) => a * b;' });
    writeFiles(folder, sum(6));
    expect((await run.judge()).reasons).toContainEqual(expect.stringContaining('test/sum.js changed behind the link'));
  },
);

test('a folder that the suite unpacks when it is absent is no finding', async () => {
  const unpacks = '{ test -d data || { mkdir data; touch data/a.csv data/b.bin; }; } && test -f data/a.csv';
  const project = projectWith({ 'add.test.js': adds, ...broken, '.gitignore': 'data/' });
  expect(rulesIn(await project.judged(mended, { checks: { test: `${unpacks} && node add.test.js` } }))).toEqual([]);
});
