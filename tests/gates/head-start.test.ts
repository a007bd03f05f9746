import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentOf } from '../support/server.ts';
import { adds, mended, projectWith } from './runs.ts';

const testOf = (name: string, body: string) =>
  `{ const test = require('node:test');\ntest('${name}', () => { ${body} }); }\n`;
const marking = (name: string) =>
  `const where = process.cwd() === process.env.PROJECT ? 'project' : 'copy';
  require('fs').appendFileSync(process.env.OUTSIDE + '/marks', '${name}-' + where + '\\n');`;
const waits = `${marking('slow')} return require('timers/promises').setTimeout(3000)`;
const slow = `// ${'Most of the suite. '.repeat(300)}\n${testOf('slow', waits)}`;
const three = testOf('three', `${marking('three')} require('assert').equal(require('./add.js')(1, 2, 3), 6)`);
const isAlone = "require('child_process').execSync('ps -o args= -p ' + process.ppid).includes('.test.js')";
const needy = testOf('needy', `require('assert').ok(!${isAlone})`);
const [wrong, right] = ['c - a - b', 'a + b + c'].map((sum) => `module.exports = (a, b, c = 0) => ${sum};\n`);

async function started(settings = {}, files = {}) {
  const project = projectWith({ 'add.test.js': adds, 'slow.test.js': slow, ...mended, ...files });
  const run = await project.start({ checks: { test: 'node --test' }, ...settings });
  await run.baseline();
  return { project, run };
}

test('a wrong fix is sent back on its likeliest tests, which run once', async () => {
  const { project, run } = await started();
  project.write({ 'add.js': wrong });
  expect(await run.judge(1)).toMatchObject({
    verdict: 'failed',
    checks: [{ command: 'node --test add.test.js', failures: [{ name: 'adds', age: 'new' }] }],
    notes: expect.arrayContaining([expect.stringContaining('Only the likeliest tests')]),
  });
  expect(project.marks()).toEqual(['slow-project']);

  project.write({ 'add.js': right, 'three.test.js': three });
  expect(await run.judge(2)).toMatchObject({ verdict: 'passed', shown_by: ['three'], checks: [{ passed: 3 }] });
  const marks = project.marks().filter((mark) => mark.startsWith('three'));
  expect(marks).toEqual(['three-project', 'three-project', 'three-copy', 'three-copy', 'three-copy']);
});

test('new tests that fail only when they run alone cost one send-back, and are not called flaky', async () => {
  const { project, run } = await started();
  project.write({ 'alone.test.js': needy });
  expect((await run.judge()).verdict).toBe('failed');
  expect((await run.judge()).checks).toMatchObject([{ command: 'node --test', outcome: 'passed', passed: 3 }]);
});

test('an old test that always fails alone blames nobody, and one slow file is spared by picking tests by name', async () => {
  const { project, run } = await started({}, { 'add.test.js': adds + needy });
  project.write({ 'add.js': right });
  expect((await run.judge(1)).checks).toMatchObject([{ command: 'node --test', outcome: 'passed' }]);

  project.write({ 'add.js': wrong, 'slow.test.js': slow + three });
  expect((await run.judge(2)).checks).toMatchObject([
    { command: 'node --test --test-name-pattern=three slow.test.js', failures: [{ name: 'three' }] },
  ]);
});

test('in a sandbox, the change is shown by experiments that were made beside the suite, each only once', async () => {
  const { project, run } = await started({ sandbox: true, env: { OUTSIDE: '/tmp' } });
  project.write({ 'add.js': right, 'add.test.js': adds + three });
  expect(await run.judge()).toMatchObject({ verdict: 'passed', shown_by: ['three'] });
  // The baseline, the likeliest tests, the suite, the control, the old tests, and the old code twice.
  const logs = readdirSync(join(run.setup.runDir, 'logs')).map((name) => contentOf(run.setup.runDir, `logs/${name}`));
  expect(logs).toHaveLength(7);
  expect(logs.filter((log) => log.includes('slow'))).toHaveLength(2);
});

test('a file that only lists cases for a driver runs alone, to send a fix back and to show one', async () => {
  const drive = `module.exports = (cases) => { for (const [sum, ...terms] of cases)
    require('node:test')('makes ' + sum, () => require('assert').equal(require('./add.js')(...terms), sum)); };\n`;
  const listing = (cases: string) => `require('../../drive.js')([${cases}]);\n`;
  const { project, run } = await started({}, { 'drive.js': drive, 'test/lib/sums.js': listing('[2, 1, 1]') });
  project.write({ 'test/lib/sums.js': listing('[2, 1, 1], [6, 1, 2, 3]') });
  expect((await run.judge(1)).checks).toMatchObject([{ command: 'node --test test/lib/sums.js', outcome: 'failed' }]);

  project.write({ 'add.js': right });
  expect((await run.judge(2)).shown_by).toEqual(['makes 6']);
  // Only the run of the original tests is whole.
  expect(project.marks()).toEqual(['slow-project', 'slow-project', 'slow-copy']);
});
