import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentOf } from '../support/server.ts';
import { adds, mended, projectWith, testOf } from './runs.ts';

const marking = (name: string) =>
  `const where = process.cwd() === process.env.PROJECT ? 'project' : 'copy';
  require('fs').appendFileSync(process.env.OUTSIDE + '/marks', '${name}-' + where + '\\n');`;
const slow = testOf('slow', `${marking('slow')} return require('timers/promises').setTimeout(3000)`);
const three = testOf('three', `${marking('three')} require('assert').equal(require('./add.js')(1, 2, 3), 6)`);
const [wrong, right] = ['c - a - b', 'a + b + c'].map((sum) => `module.exports = (a, b, c = 0) => ${sum};\n`);

async function started(settings = {}) {
  const project = projectWith({ 'add.test.js': adds, 'slow.test.js': slow, ...mended });
  const run = await project.start({ checks: { test: 'node --test' }, ...settings });
  await run.baseline();
  return { project, run };
}

test("a wrong fix is sent back on its likeliest tests, and a right one's control is not run again", async () => {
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
  expect(marks).toEqual(['three-copy', 'three-project', 'three-copy', 'three-copy']);
});

test('tests that fail only when they run alone cost one send-back, and are not called flaky', async () => {
  const { project, run } = await started();
  const isAlone = "require('child_process').execSync('ps -o args= -p ' + process.ppid).includes('alone')";
  project.write({ 'alone.test.js': testOf('needy', `require('assert').ok(!${isAlone})`) });
  expect((await run.judge()).verdict).toBe('failed');
  expect((await run.judge()).checks).toMatchObject([{ command: 'node --test', outcome: 'passed', passed: 3 }]);
});

test('in a sandbox, the change is shown by experiments that were made beside the suite, each only once', async () => {
  const { project, run } = await started({ sandbox: true, env: { OUTSIDE: '/tmp' } });
  project.write({ 'add.js': right, 'add.test.js': adds + three });
  expect(await run.judge()).toMatchObject({ verdict: 'passed', shown_by: ['three'] });
  // The baseline, the suite, the control, the old tests, and the old code twice.
  const logs = readdirSync(join(run.setup.runDir, 'logs')).map((name) => contentOf(run.setup.runDir, `logs/${name}`));
  expect(logs).toHaveLength(6);
  expect(logs.filter((log) => log.includes('slow'))).toHaveLength(2);
});
