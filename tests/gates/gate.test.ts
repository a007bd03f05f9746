import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sandboxProblem } from '../../src/workspace/processes/sandbox.ts';
import { writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { manifest } from './projects.ts';
import { adds, broken, inOneProcess, mark, mended, projectWith, reworded, testOf } from './runs.ts';

const suite = { 'package.json': manifest({ test: 'node --test' }), 'add.test.js': adds };
const withoutNpm = { checks: { test: inOneProcess } };
const unrelated = testOf('unrelated', "throw new Error('long broken')");
const saying = (text: string) => expect.stringContaining(text);

describe('verdicts', () => {
  test('a wrong fix is sent back and the right one passes', async () => {
    const project = projectWith({ ...suite, ...broken });
    const run = await project.start();
    expect(await run.baseline()).toMatchObject({ verdict: 'old_failures', checks: [{ failures: [{ age: 'old' }] }] });

    project.write({ 'add.js': 'module.exports = (a, b) => a * b;\n' });
    expect(await run.judge()).toMatchObject({
      verdict: 'old_failures',
      reasons: ['test has 1 failure from before the run: adds.', saying('No test fails without')],
      checks: [{ failures: [{ name: 'adds', file: 'add.test.js', line: 1, message: '6 == 5' }] }],
    });

    project.write(mended);
    expect((await run.check()).verdict).toBe('unproven');
    const evidence = await run.judge();
    expect(evidence).toMatchObject({
      verdict: 'passed',
      tree: await run.snapshots.take(),
      reasons: [],
      notes: ['The checks ran unconfined, with no sandbox.'],
      fixed: ['adds'],
      code_changed: true,
      checks: [{ command: 'npm test', exit_code: 0, runner: 'node:test', passed: 1, failed: 0, failures: [] }],
    });
    expect(readFileSync(join(run.setup.runDir, 'logs', evidence.checks[0].log), 'utf8')).toContain('adds');
  });

  needs('bwrap')('checks run in the sandbox where there is one', async () => {
    const evidence = await projectWith({ ...suite, ...broken }).judged(mended, { ...withoutNpm, sandbox: true });
    expect(evidence).toMatchObject({ verdict: 'passed', checks: [{ confined: !(await sandboxProblem()) }] });
  });

  test('a failure hidden behind an exit code of 0 is still a failure', async () => {
    const project = projectWith({ ...suite, ...mended, 'package.json': manifest({ test: 'node --test || true' }) });
    expect(await project.judged(broken)).toMatchObject({
      verdict: 'failed',
      reasons: ['test has 1 new failure, though it exits with 0: adds.'],
    });
  });

  test('an exit code other than 0 is a failure though every test passed', async () => {
    const checks = { test: `${inOneProcess} && grep -q "a + b" add.js` };
    expect((await projectWith({ ...suite, ...mended }).judged(reworded, { checks })).verdict).toBe('failed');
  });

  test('a change that makes a check hang fails', async () => {
    const checks = { test: 'grep -q "a + b" add.js || sleep 60' };
    const evidence = await projectWith(mended).judged(broken, { checks, check_timeout: 2 });
    expect(evidence).toMatchObject({ verdict: 'failed', reasons: ['test timed out.'] });
  });

  test('a check found since is added, and those fixed at the start stay', async () => {
    const scripts = { test: 'node --test', lint: 'exit 1' };
    const evidence = await projectWith({ ...suite, ...broken }).judged({
      ...mended,
      'package.json': manifest(scripts),
      'yarn.lock': '',
    });
    expect(evidence.checks.map(({ command }) => command)).toEqual(['npm test', 'yarn run lint']);
    expect(evidence.verdict).not.toBe('passed');
  });

  test('a package that is deleted whole takes its checks along, but its tests are missed', async () => {
    const project = projectWith({ 'a/package.json': suite['package.json'], 'a/a.test.js': testOf('a', '') });
    const run = await project.start();
    await run.baseline();
    rmSync(join(project.root, 'a'), { recursive: true });
    expect(await run.judge()).toMatchObject({
      verdict: 'unproven',
      reasons: expect.arrayContaining([saying('a/a.test.js was deleted')]),
      notes: [saying('packages were deleted')],
    });
  });

  test('weakening is a bar to passing', async () => {
    const project = projectWith({ ...suite, ...broken, 'b.test.js': testOf('b', '') });
    const evidence = await project.judged(
      { 'add.test.js': adds.replace("test')(", "test').skip("), ...reworded },
      withoutNpm,
    );
    expect(evidence).toMatchObject({ verdict: 'unproven', fixed: [], checks: [{ outcome: 'passed' }] });
  });
});

describe('old and new failures', () => {
  test('are told apart, new ones first', async () => {
    const evidence = await projectWith({ ...suite, ...mended, 'a.test.js': unrelated }).judged(broken, withoutNpm);
    expect(evidence).toMatchObject({ verdict: 'failed', reasons: ['test has 1 new failure: adds.'] });
    expect(evidence.checks[0].failures.map(({ name, age }) => [name, age])).toEqual([
      ['adds', 'new'],
      ['unrelated', 'old'],
    ]);
  });

  test('an old error stays old when its line moves, and a second like it is new', async () => {
    const checks = {
      test: inOneProcess,
      lint: "! grep -n TODO add.js | sed 's/:.*/: error: unfinished/; s/^/add.js:/'",
    };
    const project = projectWith({ ...suite, 'add.js': `${mended['add.js']}// TODO\n` });
    const run = await project.start({ checks });
    await run.baseline();
    project.write({ 'add.js': `\n\n${mended['add.js']}// TODO\n` });
    expect(await run.check(['lint'])).toMatchObject({ verdict: 'old_failures', checks: [{ failures: [{ line: 4 }] }] });
    project.write({ 'add.js': `// TODO\n${mended['add.js']}// TODO\n` });
    expect((await run.check(['lint'])).checks[0].failures.map(({ age }) => age)).toEqual(['new', 'old']);
  });

  test('output that no reader knows is old only while it says the same', async () => {
    const project = projectWith({ ...suite, ...mended, said: 'first' });
    const run = await project.start({ checks: { test: inOneProcess, audit: 'cat said; exit 1' } });
    await run.baseline();
    project.write(reworded);
    expect(await run.judge()).toMatchObject({
      verdict: 'old_failures',
      reasons: ['audit fails as it did before the run.', saying('No test fails without')],
    });
    project.write({ said: 'second' });
    expect(await run.judge()).toMatchObject({ verdict: 'failed', reasons: ['audit fails.'] });
  });

  test('without a baseline nothing is old', async () => {
    const project = projectWith({ ...suite, ...mended, 'a.test.js': unrelated });
    const run = await project.start(withoutNpm);
    project.write(reworded);
    const evidence = await run.judge();
    expect(evidence).toMatchObject({ verdict: 'failed', checks: [{ failures: [{ age: 'new' }] }] });
    expect(evidence.notes).toContain('There is no baseline, so every failure counts as new.');
  });
});

describe('a missing tool', () => {
  test('is a set-up problem, not a failure of the change', async () => {
    const project = projectWith({
      ...suite,
      ...broken,
      'package.json': manifest({ test: 'node --test', lint: 'no-such-linter' }),
    });
    expect(await project.judged(mended)).toMatchObject({
      verdict: 'unproven',
      reasons: [expect.stringMatching(/^lint could not run: no-such-linter: .*not found\. Install/)],
    });
  });

  test('is a failure if the change made it so', async () => {
    const evidence = await projectWith({ ...suite, ...mended }).judged({
      'package.json': manifest({ test: 'no-such-runner' }),
    });
    expect(evidence).toMatchObject({ verdict: 'failed', reasons: [saying('test can no longer run')] });
  });

  test('is not what a script means by "not found"', async () => {
    const run = await projectWith(mended).start({ checks: { test: 'echo "user 7: not found"; exit 1' } });
    expect((await run.check()).verdict).toBe('failed');
  });

  test('is not what a test means when it reports one', async () => {
    const calling = { 'add.js': "require('node:child_process').execSync('no-such-program');" };
    expect((await projectWith({ ...suite, ...mended }).judged(calling)).checks[0].outcome).toBe('failed');
  });
});

describe('order and reuse', () => {
  const waitFor = (name: string) => `until grep -q ${name} "$OUTSIDE/marks"; do sleep 0.05; done`;

  test('the build comes first, then the others together', async () => {
    const checks = {
      test: `${mark('test')}; ${waitFor('lint')}`,
      lint: `${mark('lint')}; ${waitFor('test')}`,
      build: `sleep 0.2; ${mark('build')}`,
    };
    const project = projectWith(mended);
    const evidence = await (await project.start({ checks, check_timeout: 20 })).check();
    expect(evidence.checks.map(({ outcome }) => outcome)).toEqual(['passed', 'passed', 'passed']);
    expect(project.marks()[0]).toBe('build');
  });

  test('tests are not run on a broken build, but lint alone still is', async () => {
    const project = projectWith(mended);
    const run = await project.start({ checks: { build: 'exit 1', test: mark('test'), lint: mark('lint') } });
    expect(await run.check(['test'])).toMatchObject({ verdict: 'failed', checks: [{ name: 'build' }] });
    expect(await run.check(['lint'])).toMatchObject({ verdict: 'unproven', checks: [{ name: 'lint' }] });
    expect(project.marks()).toEqual(['lint']);
  });

  test('results are reused until a file changes or a command runs', async () => {
    const project = projectWith(mended);
    const run = await project.start({ checks: { test: mark('test'), lint: mark('lint') } });
    await run.check(['lint']);
    await run.judge();
    await run.check();
    expect(project.marks()).toEqual(['lint', 'test']);
    await run.check(['test'], 2);
    project.write(reworded);
    await run.check(['test'], 2);
    expect(project.marks()).toEqual(['lint', 'test', 'test', 'test']);
    expect((await run.check(['types'])).checks).toEqual([]);
  });

  test('only a new failure beside other checks is run again alone', async () => {
    const checks = {
      test: `${mark('test')}; ${inOneProcess}`,
      lint: `${mark('lint')}; echo 'a.js:1: error: old'; exit 1`,
    };
    const project = projectWith({ ...suite, ...mended });
    await project.judged(broken, { checks });
    expect(project.marks().sort()).toEqual(['lint', 'lint', 'test', 'test', 'test']);
  });
});

describe('a flaky test', () => {
  const failsOnce = testOf(
    'unsteady',
    "const fs = require('fs'), trip = process.env.OUTSIDE + '/trip'; if (fs.existsSync(trip)) { fs.rmSync(trip); throw 1; }",
  );
  async function tripped(checks) {
    const project = projectWith({ ...suite, ...broken, 'unsteady.test.js': failsOnce });
    const run = await project.start({ checks: { test: inOneProcess, ...checks } });
    await run.baseline();
    project.write(mended);
    writeFiles(project.outside, { trip: '' });
    return run;
  }

  test('that passes alone after failing beside other checks is noted', async () => {
    const evidence = await (await tripped({ lint: 'true' })).judge();
    expect(evidence).toMatchObject({ verdict: 'passed', checks: [{ outcome: 'flaky' }, { outcome: 'passed' }] });
    expect(evidence.notes).toContain('test is flaky: it failed beside the other checks, then passed alone (unsteady).');
  });

  test('cannot be passed by trying again', async () => {
    const run = await tripped({});
    expect((await run.judge()).verdict).toBe('failed');
    const flaky = {
      verdict: 'unproven',
      reasons: ['test is flaky: it failed and then passed on the same files (unsteady).'],
    };
    expect(await run.judge()).toMatchObject(flaky);
    expect(await run.judge(2)).toMatchObject(flaky);
  });

  const tripping = (name: string) => failsOnce.replaceAll('unsteady', name).replace('/trip', `/${name}`);
  test.each([
    ['another flaky test', { 'other.test.js': tripping('other') }],
    ['an old failure', { 'other.test.js': testOf('other', 'throw 1;') }],
  ])('is not blamed on the change, nor overlooked, when the next try fails on %s', async (_, files) => {
    const project = projectWith({ ...suite, ...broken, 'unsteady.test.js': failsOnce, ...files });
    const run = await project.start({ checks: { test: inOneProcess } });
    await run.baseline();
    project.write(mended);
    writeFiles(project.outside, { trip: '' });
    expect((await run.judge()).verdict).toBe('failed');
    writeFiles(project.outside, { other: '' });
    const { verdict, reasons } = await run.judge();
    expect({ verdict, reasons }).toEqual({
      verdict: 'unproven',
      reasons: ['test is flaky: it failed and then passed on the same files (unsteady).'],
    });
  });

  test('that has failed twice is measured again when the checks are asked for', async () => {
    const project = projectWith({ ...suite, ...broken, 'unsteady.test.js': failsOnce });
    const run = await project.start({ checks: { test: inOneProcess } });
    await run.baseline();
    project.write(mended);
    for (const _ of [1, 2]) {
      writeFiles(project.outside, { trip: '' });
      expect((await run.judge()).verdict).toBe('failed');
    }
    expect(await run.check()).toMatchObject({ checks: [{ outcome: 'flaky' }] });
    expect((await run.judge()).verdict).toBe('unproven');
  });
});
